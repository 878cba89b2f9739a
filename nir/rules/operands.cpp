#include "nir/rules/operands.hpp"

#include <algorithm>

#include "nir/shapes/axes.hpp"
#include "nir/shapes/broadcast.hpp"

namespace nir {

void expect_rank(const Inference& node, std::size_t input, std::size_t rank, std::string_view role) {
  if (!node.has(input) || !node.shape(input)) return;
  require(node.rank(input) == rank, Fault::shape, "{} must have rank {}, but is {}", role, rank, node.type(input));
}

void expect_dims(const Inference& node, std::size_t input, const Dims& dims, std::string_view role) {
  if (!node.has(input) || !node.shape(input)) return;
  if (!std::ranges::equal(node.dims(input), dims,
                          [](const Dim& a, const Dim& b) { return !certainly_different(a, b); })) {
    reject(Fault::shape, "{} must have the dimensions {}, but is {}", role, to_string(dims), node.type(input));
  }
}

void expect_one_element(const Inference& node, std::size_t input, std::string_view role) {
  if (node.has(input)) expect_one_element(node.type(input), role);
}

void expect_one_element(const Type& type, std::string_view role) {
  require(!certainly_different(type.size(), 1), Fault::shape, "{} must have one element, but is {}", role, type);
}

void expect_list_of(const Inference& node, std::size_t input, const Dim& length, std::string_view role) {
  if (!node.has(input) || !node.shape(input)) return;
  require(node.rank(input) == 1 && !certainly_different(node.dims(input)[0], length), Fault::shape,
          "{} must have the shape [{}] to fit {}, but is {}", role, length, node.type(0), node.type(input));
}

void expect_broadcast_to_first(const Inference& node, std::size_t input, std::string_view role) {
  if (!node.has(input) || !node.shape(input) || !node.shape(0)) return;
  require(may_broadcast_to(node.dims(input), node.dims(0)), Fault::shape, "{} {} does not broadcast to {}", role,
          node.type(input), node.type(0));
}

Dims dims_of_rank(const Inference& node, std::size_t input, std::size_t rank, std::string_view role) {
  expect_rank(node, input, rank, role);
  return node.shape(input).value_or(Dims(rank));
}

std::optional<Dims> list_operand(Inference& node, std::size_t input, std::string_view role) {
  if (!node.has(input)) return std::nullopt;
  const Shape& shape = node.shape(input);
  require(!shape || shape->size() <= 1, Fault::shape, "{} must be a list, but is {}", role, node.type(input));
  return node.contents(input);
}

std::optional<std::vector<std::size_t>> named_axes(Inference& node, std::size_t input, std::size_t count) {
  if (!node.has(input)) return axes_or_first({}, count, node.rank(0));
  const auto axes = node.integers(input);
  return axes ? std::optional(resolve_axes(*axes, node.rank(0))) : std::nullopt;
}

}  // namespace nir
