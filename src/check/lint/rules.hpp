#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <nir/diagnostic.hpp>
#include <nir/graph.hpp>

/// The lint rules. One that takes a node is shown those of bodies too; one that takes the graph sees to them itself.
namespace nir::checking {

/// Collects what the rules find. Of each code it keeps the first few, and counts the rest.
class Remarks {
 public:
  void warn(std::string_view code, std::string message);
  void warn(std::string_view code, const Graph& graph, const Node& node, std::string message);
  void note(std::string_view code, const Graph& graph, const Node& node, std::string message);

  void add(Diagnostic diagnostic);

  std::vector<Diagnostic> finish();

 private:
  std::vector<Diagnostic> kept_;
  std::map<std::string, std::size_t> counts_;
};

/// The operand's tensor, if it is there and is known before any run.
const Tensor* constant_operand(const Graph& graph, const Node& node, std::size_t position);

// These read no weights.
void lint_unused(const Graph& graph, Remarks& remarks);
void lint_pinned_dimensions(const Graph& graph, Remarks& remarks);
void lint_training(const Graph& graph, const Node& node, Remarks& remarks);
void lint_windows(const Graph& graph, const Node& node, Remarks& remarks);

// These do.
void lint_stored_tensors(const Graph& graph, Remarks& remarks);
void lint_runtimes(const Graph& graph, Remarks& remarks);
void lint_variance(const Graph& graph, const Node& node, Remarks& remarks);
void lint_scales(const Graph& graph, const Node& node, Remarks& remarks);
void lint_integer_products(const Graph& graph, const Node& node, Remarks& remarks);

}  // namespace nir::checking
