#include "nir/rules/elementwise.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include <nir/limits.hpp>

namespace nir {

void infer_same_shape(Inference& node) { node.set_shape(0, node.shape(0)); }

bool holds_sizes(ElementType type) {
  return type == ElementType::int64 || type == ElementType::int32 || type == ElementType::boolean;
}

Dim unless_it_wraps(const Dim& value, ElementType type) {
  using Limits = std::numeric_limits<std::int32_t>;
  const bool is_beyond_int32 = certainly_less(value, Limits::min()) || certainly_less(Limits::max(), value);
  return type == ElementType::int32 && is_beyond_int32 ? Dim() : value;
}

void follow_contents(Inference& node, Dim (*element)(std::span<const Dim>)) {
  const Type& result = node.results().front().type;
  if (!holds_sizes(result.element)) return;
  std::vector<Dims> operands;
  for (std::size_t i = 0; i < node.input_count(); ++i) {
    std::optional<Dims> contents = holds_sizes(node.element(i)) ? node.tracked(i) : std::nullopt;
    if (!contents) return;
    operands.push_back(std::move(*contents));
  }
  const std::optional<std::int64_t> size = result.size().number();
  const auto lines_up = [&](const Dims& operand) { return operand.size() == 1 || std::ssize(operand) == size; };
  if (!size || *size > limits::folded_elements || !std::ranges::all_of(operands, lines_up)) return;

  Dims contents;
  for (std::size_t position = 0; std::cmp_less(position, *size); ++position) {
    Dims arguments;
    for (const Dims& operand : operands) arguments.push_back(operand[operand.size() == 1 ? 0 : position]);
    contents.push_back(unless_it_wraps(element(arguments), result.element));
  }
  node.set_contents(std::move(contents));
}

Dim truth(bool is_true, bool is_false) {
  if (is_true) return 1;
  return is_false ? Dim(0) : Dim();
}

}  // namespace nir
