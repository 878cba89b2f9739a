#include "nir/contrib/use.hpp"

#include <numeric>

#include "nir/rules/operands.hpp"

namespace nir::contrib {

std::size_t Use::rank(std::size_t operand, std::size_t usual) const {
  return has(operand) && node_.shape(operand) ? node_.rank(operand) : usual;
}

Dim Use::dim(std::size_t operand, std::size_t axis) const {
  return axis < rank(operand, 0) ? node_.dims(operand)[axis] : Dim();
}

Value Use::shaped(std::size_t operand, const Dims& dims) const {
  expect_dims(node_, operand, dims, role(operand));
  if (!has(operand) || node_.shape(operand)) return (*this)[operand];
  // This moves nothing, but checks the rank in the run.
  Extents order(dims.size());
  std::ranges::iota(order, 0);
  return transpose((*this)[operand], order);
}

std::int64_t Use::count(std::string_view name, std::optional<std::int64_t> usual) {
  constexpr std::int64_t most = std::int64_t{1} << 30;  // so that products of two cannot overflow
  const std::optional<std::int64_t> stated = take<std::int64_t>(name);
  require(stated || usual, Fault::attribute, "the attribute \"{}\" is missing", name);
  const std::int64_t value = stated ? *stated : *usual;
  require(value >= 1 && value <= most, Fault::attribute, "{} must be from 1 to {}, but is {}", name, most, value);
  return value;
}

void Use::expect_both_or_neither(std::size_t first, std::size_t second) const {
  require(has(first) == has(second), Fault::operands, "{} and {} must be given together", role(first), role(second));
}

void Use::expect_no_other_attribute() const {
  if (request_.attributes.empty()) return;
  reject(Fault::unsupported, "nir does not support the attribute \"{}\"", request_.attributes.front().name);
}

void Use::refuse(std::size_t operand) const {
  require(!has(operand), Fault::unsupported, "nir does not support the operand {} here", role(operand));
}

}  // namespace nir::contrib
