#include "src/verify/lower/step.hpp"

#include <cmath>
#include <optional>
#include <utility>

#include <fmt/format.h>

namespace nir::lowering {

Extents extents_of(const Graph& graph, ValueId value) {
  if (std::optional<Extents> extents = graph.type(value).extents()) return *std::move(extents);
  throw Error(
      Failure::unsupported, "open-shape",
      fmt::format("verifying needs fixed shapes, but \"{}\" is {}", graph.name(value), to_string(graph.type(value))));
}

Constant known_value(const Graph& graph, ValueId value) {
  if (const std::optional<Tensor>& tensor = graph[value].constant) return {.tensor = *tensor};
  throw Error(Failure::unsupported, "open-shape", "verifying needs fixed shapes, but this reads one that is open");
}

std::string describe_operand(const Graph& graph, ValueId value) {
  return graph[value].names.empty() ? "a computed operand" : fmt::format("\"{}\"", graph.name(value));
}

std::size_t size_of(std::span<const std::int64_t> extents) { return static_cast<std::size_t>(element_count(extents)); }

Elements elements_of(const Lowered& value, Assembler& assembler) {
  const auto* constant = std::get_if<Constant>(&value);
  if (constant == nullptr) return std::get<Elements>(value);
  assembler.spend(size_of(constant->tensor.extents()));
  const bool integer = is_integer(constant->tensor.element_type());
  Elements elements;
  for (const double number : constant->tensor.to_reals()) {
    const bool was_rounded = integer && std::abs(number) >= 0x1p53;
    elements.push_back({.constant = {.value = number, .error = was_rounded ? 0x1p-52 : constant->error}});
  }
  return elements;
}

std::vector<std::size_t> broadcast_positions(const Extents& from, const Extents& to) {
  if (size_of(to) == 0) return {};
  Extents aligned(to.size() - from.size(), 1);
  aligned.append_range(from);
  std::vector<std::size_t> positions{0};
  for (std::size_t axis = 0; axis < to.size(); ++axis) {
    const auto extent = static_cast<std::size_t>(aligned[axis]);
    std::vector<std::size_t> finer;
    for (const std::size_t position : positions) {
      for (std::size_t i = 0; std::cmp_less(i, to[axis]); ++i) finer.push_back((position * extent) + (i % extent));
    }
    positions = std::move(finer);
  }
  return positions;
}

Extents Step::extents(std::size_t operand) const { return extents_of(graph_, node_.inputs[operand]); }

Extents Step::result_extents() const { return extents_of(graph_, node_.outputs.front()); }

std::size_t Step::result_size() const { return size_of(result_extents()); }

const Constant* Step::constant(std::size_t operand) const {
  return std::get_if<Constant>(&values_[node_.inputs[operand].index]);
}

const Tensor& Step::setting(std::size_t operand) const {
  const std::optional<Tensor>& folded = graph_[node_.inputs[operand]].constant;
  return folded ? *folded : constant(operand)->tensor;
}

Elements Step::elements(std::size_t operand) const {
  return elements_of(values_[node_.inputs[operand].index], assembler_);
}

Elements Step::spread(std::size_t operand) const { return spread_from(operand, extents(operand)); }

Elements Step::spread_channels(std::size_t operand) const {
  Extents from = extents(operand);
  from.resize(std::max<std::size_t>(result_extents().size(), 2) - 1, 1);
  return spread_from(operand, from);
}

Elements Step::spread_from(std::size_t operand, const Extents& from) const {
  Elements source = elements(operand);
  if (source.size() == result_size()) return source;
  Elements result;
  result.reserve(result_size());
  for (const std::size_t position : broadcast_positions(from, result_extents())) result.push_back(source[position]);
  return result;
}

}  // namespace nir::lowering
