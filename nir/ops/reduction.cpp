#include <algorithm>

#include <nir/ops/reduction.hpp>

#include "nir/rules/elementwise.hpp"
#include "nir/rules/operands.hpp"
#include "nir/rules/rule_table.hpp"
#include "nir/shapes/axes.hpp"

namespace nir {
namespace {

Dims reduced(const Dims& dims, const std::vector<bool>& axes, bool keepdims) {
  Dims result;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (!axes[axis]) {
      result.push_back(dims[axis]);
    } else if (keepdims) {
      result.emplace_back(1);
    }
  }
  return result;
}

Shape reduced_over_unknown_axes(const Inference& node, bool keepdims) {
  if (keepdims) {
    Dims dims = node.dims(0);
    std::ranges::replace_if(dims, [](const Dim& dim) { return dim != 1; }, Dim());
    return dims;
  }
  const std::int64_t count = node.type(1).size().number().value_or(0);
  if (count <= 0 || std::cmp_greater(count, node.rank(0))) return std::nullopt;
  return Dims(node.rank(0) - static_cast<std::size_t>(count));
}

Shape reduced_shape(Inference& node, bool keepdims, bool empty_means_none) {
  const bool has_axes = node.has(1) && node.type(1).size() != 0;
  if (!has_axes && !empty_means_none && !keepdims) return Dims{};
  const auto axes = has_axes ? node.integers(1) : std::vector<std::int64_t>();
  if (!axes) return reduced_over_unknown_axes(node, keepdims);
  return reduced(node.dims(0), mark_axes(*axes, node.rank(0), empty_means_none), keepdims);
}

constexpr auto infer_reduce = [](const auto& reduce, Inference& node) {
  node.set_shape(0, reduced_shape(node, reduce.keepdims, reduce.noop_with_empty_axes));
};

// Exporters count a tensor's elements as the product of its shape.
void infer_reduce_prod(const op::ReduceProd& reduce, Inference& node) {
  infer_reduce(reduce, node);
  if (!holds_sizes(node.element(0))) return;
  const std::optional<Dims> factors = node.tracked(0);
  if (!factors || node.results().front().type.size() != 1) return;
  node.set_contents({unless_it_wraps(product(*factors), node.element(0))});
}

constexpr auto infer_position = [](const auto& search, Inference& node) {
  const std::size_t axis = resolve_axis(search.axis, node.rank(0));
  require(node.dims(0)[axis] != 0, Fault::shape, "there is no element to pick along axis {} of {}", axis, node.type(0));
  node.set_shape(0, reduced(node.dims(0), mark_axes({&search.axis, 1}, node.rank(0)), search.keepdims));
};

void infer_cumulative(Inference& node) {
  infer_same_shape(node);
  if (const std::optional<std::int64_t> axis = node.integer(1)) resolve_axis(*axis, node.rank(0));
}

void infer_top_k(const op::TopK& top, Inference& node) {
  expect_one_element(node, 1, "K");
  Dims dims = node.dims(0);
  Dim& length = dims[resolve_axis(top.axis, dims.size())];
  const Dim count = node.contents(1).value_or(Dims(1)).front();
  require(!certainly_less(count, 0) && !certainly_less(length, count), Fault::value,
          "K must lie between 0 and {}, the length of axis {} of {}, but is {}", length, top.axis, node.type(0), count);
  length = count;
  node.set_shape(0, dims);
  node.set_shape(1, dims);
}

}  // namespace

void add_reduction_rules(RuleTable& table) {
  table.add<infer_reduce, op::ReduceSum, op::ReduceMean, op::ReduceSumSquare, op::ReduceL1, op::ReduceL2>();
  table.add<infer_reduce, op::ReduceLogSum, op::ReduceLogSumExp, op::ReduceMax, op::ReduceMin>();
  table.add<infer_reduce_prod, op::ReduceProd>();
  table.add<infer_position, op::ArgMax, op::ArgMin>();
  table.add<infer_cumulative, op::CumSum, op::CumProd>();
  table.add<infer_top_k, op::TopK>();
}

}  // namespace nir
