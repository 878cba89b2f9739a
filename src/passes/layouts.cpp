// Joins chains of reshapes, and chains of transposes.
#include <algorithm>
#include <numeric>
#include <ranges>

#include <nir/ops/movement.hpp>
#include <nir/ops/shape.hpp>

#include "src/passes/site.hpp"
#include "src/passes/survey.hpp"

namespace nir::passes {
namespace {

// A constant target for Reshape, where 0 copies a dimension and -1 takes the rest.
std::optional<Extents> constant_target(const Shape& from, const Dims& to) {
  Extents target;
  for (std::size_t i = 0; i < to.size(); ++i) {
    if (to[i] == 0) return std::nullopt;
    const bool is_copied = from && i < from->size() && certainly_equal((*from)[i], to[i]);
    target.push_back(to[i].number().value_or(is_copied ? 0 : -1));
  }
  // Beside a copied dimension, which may be empty, the rest would have no single value.
  const auto rests = std::ranges::count(target, -1);
  if (rests > 1 || (rests == 1 && std::ranges::contains(target, 0))) return std::nullopt;
  return target;
}

std::optional<Extents> permutation_of(const op::Transpose& transpose, const Shape& shape) {
  if (!transpose.perm.empty()) return transpose.perm;
  if (!shape) return std::nullopt;
  Extents reversed(shape->size());
  std::ranges::iota(std::views::reverse(reversed), 0);
  return reversed;
}

}  // namespace

Replacement join_reshapes(const Site& site) {
  const Shape& shape = site.result_type().shape;
  if (!only_reshapes(site.node.op) || !shape) return {};
  Values sources{site.operands[0]};
  if (only_reshapes(operator_of(sources[0]))) sources.insert(sources.begin(), producer_of(sources[0]).operands[0]);

  const bool computes_its_target = site.node.op.is<op::Reshape>() && !stored_tensor(site.operands[1]);
  for (const Value source : sources) {
    const Shape from = source.type().shape;
    if (from && std::ranges::equal(*from, *shape, certainly_equal)) return Values{source};
    const std::optional<Extents> target = constant_target(from, *shape);
    if (target && (source != site.operands[0] || computes_its_target)) {
      return site.replace_with(op::Reshape{}, {source, site.builder.constant(Tensor::list(*target))});
    }
  }
  return {};
}

Replacement join_transposes(const Site& site) {
  const auto* transpose = site.node.op.as<op::Transpose>();
  std::optional<Extents> order = transpose ? permutation_of(*transpose, site.result_type().shape) : std::nullopt;
  if (!order) return {};
  if (std::ranges::is_sorted(*order)) return Values{site.operands[0]};

  const auto* first = operator_of(site.operands[0]).as<op::Transpose>();
  const std::optional<Extents> first_order =
      first ? permutation_of(*first, site.operands[0].type().shape) : std::nullopt;
  if (!first_order || first_order->size() != order->size() || std::ranges::min(*order) < 0) return {};
  for (std::int64_t& axis : *order) axis = first_order->at(static_cast<std::size_t>(axis));
  return site.replace_with(op::Transpose{.perm = *order}, producer_of(site.operands[0]).operands);
}

}  // namespace nir::passes
