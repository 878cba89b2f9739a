// Removes the nodes that hand on an operand unchanged.
#include <algorithm>
#include <ranges>

#include <nir/ops.hpp>
#include <nir/traversal.hpp>

#include "src/passes/site.hpp"
#include "src/passes/survey.hpp"

namespace nir::passes {
namespace {

template <Operator... Structs>
bool is_any_of(const Op& op) {
  return (op.is<Structs>() || ...);
}

// Compares bits, so the two zeros of a float differ. It stops at the first other element, since most weights have one.
bool is_filled_with(Value value, double number) {
  const std::optional<Tensor> tensor = stored_tensor(value);
  if (!tensor) return false;
  const Tensor element = Tensor::scalar(number).as(tensor->element_type());
  return std::ranges::all_of(tensor->unaligned_bytes() | std::views::chunk(element.bytes().size()),
                             [&](const auto& bytes) { return std::ranges::equal(bytes, element.bytes()); });
}

bool keeps_shape_of(const Site& site, std::size_t operand) {
  const Shape before = site.operands[operand].type().shape;
  const Shape& after = site.result_type().shape;
  return before && after && std::ranges::equal(*before, *after, certainly_equal);
}

// x + 0 is not x for x = -0, so among floats only x + -0 and x - 0 go.
std::optional<double> neutral_element(const Op& op, std::size_t position) {
  if (op.is<op::Add>()) return -0.0;
  if (op.is<op::Mul>()) return 1;
  if (position == 0) return std::nullopt;
  if (op.is<op::Sub>()) return 0;
  return op.is<op::Div>() ? std::optional(1.0) : std::nullopt;
}

bool hands_on_first_operand(const Site& site) {
  const Op& op = site.node.op;
  if (op.is<op::Identity>()) return true;
  if (op.is<op::Dropout>()) {
    const bool mask_is_used = site.node.outputs.size() > 1 && site.users[site.node.outputs[1].index] > 0;
    return !mask_is_used && !draws_random_numbers(site.graph, site.node);
  }
  if (is_any_of<op::Cast, op::CastLike>(op)) {
    // A cast to a narrower float saturates infinities, even from the same type.
    const ElementType element = site.result_type().element;
    return element == site.operands[0].type().element && (!is_float(element) || bit_width(element) > 8);
  }
  if (is_any_of<op::Concat, op::Sum, op::Mean, op::Min, op::Max>(op)) return site.operands.size() == 1;
  if (op.is<op::Split>()) return site.node.outputs.size() == 1;
  if (op.is<op::Pad>()) return is_filled_with(site.operand(1), 0);
  if (op.is<op::Slice>()) return keeps_shape_of(site, 0) && (!site.operand(4) || is_filled_with(site.operand(4), 1));
  return is_any_of<op::Expand, op::Tile>(op) && keeps_shape_of(site, 0);
}

}  // namespace

Replacement remove_identity(const Site& site) {
  if (site.operands.empty() || !site.result_type().is_known()) return {};
  if (hands_on_first_operand(site)) {
    Values results{site.operands[0]};
    results.resize(site.node.outputs.size());  // what remains is an unused mask
    return results;
  }
  for (const std::size_t position : {1UZ, 0UZ}) {
    const std::optional<double> neutral = neutral_element(site.node.op, position);
    if (neutral && keeps_shape_of(site, 1 - position) && is_filled_with(site.operands[position], *neutral)) {
      return Values{site.operands[1 - position]};
    }
  }
  return {};
}

}  // namespace nir::passes
