#include <array>
#include <charconv>
#include <cmath>
#include <iterator>
#include <map>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/diagnostic.hpp>
#include <nir/vnnlib.hpp>

namespace nir {
namespace {

/// The shortest decimal that reads back as `value`, with a point and no exponent, as VNN-LIB 2.0's grammar wants.
std::string decimal(double value) {
  std::array<char, 400> buffer{};
  std::string text(buffer.begin(), std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::fixed).ptr);
  return std::isfinite(value) && !text.contains('.') ? text + ".0" : text;
}

std::string list_scalars(std::span<const double> inputs, std::span<const double> outputs) {
  std::vector<std::string> pairs;
  for (std::size_t i = 0; i < inputs.size(); ++i) pairs.push_back(fmt::format("(X_{} {})", i, decimal(inputs[i])));
  for (std::size_t i = 0; i < outputs.size(); ++i) pairs.push_back(fmt::format("(Y_{} {})", i, decimal(outputs[i])));
  return fmt::format("({})\n", fmt::join(pairs, "\n "));
}

/// Appends each tensor to the text of its network.
void list_tensors(std::span<const QueryTensor> tensors, std::span<const double> values,
                  std::map<std::size_t, std::string>& by_network) {
  for (const QueryTensor& tensor : tensors) {
    std::string& text = by_network[tensor.network];
    text += fmt::format("{} {} [{}]\n", tensor.name, tensor.element_type, fmt::join(tensor.shape, ","));
    const bool whole = tensor.element_type != "real" && !tensor.element_type.contains("float");
    for (const double value : values.first(tensor.size())) {
      text += (whole ? fmt::format("{:.0f}", value) : decimal(value)) + '\n';
    }
    values = values.subspan(tensor.size());
  }
}

}  // namespace

std::string format_witness(const Query& query, std::span<const double> inputs, std::span<const double> outputs) {
  if (inputs.size() != query.input_size() || outputs.size() != query.output_size()) {
    throw Error(Failure::usage, "query-mismatch",
                fmt::format("the query has {} inputs and {} outputs, but the witness has {} and {}", query.input_size(),
                            query.output_size(), inputs.size(), outputs.size()));
  }
  if (query.version == 1) return list_scalars(inputs, outputs);
  std::map<std::size_t, std::string> by_network;
  list_tensors(query.inputs, inputs, by_network);
  list_tensors(query.outputs, outputs, by_network);
  return {std::from_range, by_network | std::views::values | std::views::join};
}

}  // namespace nir
