#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <nir/model.hpp>
#include <nir/traversal.hpp>

#include "src/report/json.hpp"
#include "src/report/text.hpp"

/// What `nir inspect` says of a model.
namespace nir::report {

struct Inspection {
  std::string path;
  Model model;
  /// What stands in the way of verifying the model. Empty if nothing does.
  std::vector<Diagnostic> obstacles;
  std::vector<Diagnostic> opaque_nodes;
};

/// More weights than this are not searched for NaN, so that a large model is inspected at once.
inline constexpr std::int64_t most_inspected_bytes = 64'000'000;

/// Takes a model that was loaded with `keep_faulty`, and adds what stands in the way of verifying it.
Inspection inspect(std::string path, Model model);

/// One screen for a person.
std::string summary(const Inspection& inspection, const Style& style);
/// Everything, for a program.
Json describe(const Inspection& inspection);
/// A line for each node of the typed IR, with bodies indented.
std::string node_listing(const Graph& graph, const Style& style);

/// How a model is quantized.
struct Quantization {
  /// Any of "QDQ" (float operators between quantizing ones), "integer operators" and "dynamic".
  std::vector<std::string> styles;
  /// The types of the quantized values, such as "int8".
  std::vector<std::string> types;
};

/// Nothing if the model is not quantized.
std::optional<Quantization> quantization(const Graph& graph);
/// The number of elements of all these values together.
Dim total_size(const Graph& graph, std::span<const ValueId> values);
Dim multiply_adds(const Graph& graph);
/// The name of each value, by index. A body's captures take the names that they have around it.
std::vector<std::string> value_names(const Graph& graph, const std::vector<std::string>& captured);
/// Such as "{1,2,3}", or nothing for a large tensor.
std::string few_elements(const Tensor& tensor);

}  // namespace nir::report
