#include "src/onnx/old_pool_sizes.hpp"

#include <algorithm>
#include <optional>

#include <nir/builder.hpp>
#include <nir/ops/pooling.hpp>

#include "nir/splice.hpp"

namespace nir::onnx {
namespace {

// Rounding up is rounding down, after a stride less one of further padding.
template <class Pool>
std::optional<Op> with_every_window(const Node& node) {
  constexpr int mended_opset = 22;
  const auto* pool = node.op.as<Pool>();
  if (pool == nullptr || !pool->ceil_mode || node.provenance.opset >= mended_opset) return {};
  if (pool->auto_pad == op::AutoPad::same_upper || pool->auto_pad == op::AutoPad::same_lower) return {};
  Pool floored = *pool;
  const std::size_t rank = pool->kernel_shape.size();
  if (pool->auto_pad == op::AutoPad::valid) floored.pads.clear();
  floored.ceil_mode = false;
  floored.auto_pad = op::AutoPad::notset;
  floored.pads.resize(2 * rank);
  for (std::size_t axis = 0; axis < std::min(rank, pool->strides.size()); ++axis) {
    floored.pads[rank + axis] = (Dim(floored.pads[rank + axis]) + pool->strides[axis] - 1).number().value_or(0);
  }
  return floored;
}

std::optional<Op> old_pool(const Node& node) {
  if (node.op.is<op::MaxPool>()) return with_every_window<op::MaxPool>(node);
  return node.op.is<op::LpPool>() ? with_every_window<op::LpPool>(node) : with_every_window<op::AveragePool>(node);
}

}  // namespace

OldPoolSizes::OldPoolSizes(const Graph& graph, const Folder& fold) {
  if (std::ranges::none_of(graph.nodes(), [](const Node& node) { return old_pool(node).has_value(); })) return;
  Builder builder({.fold = fold, .on_fault = [](const Error&) {}});
  Values inputs;
  for (const ValueId input : graph.inputs()) inputs.push_back(builder.input({}, graph.type(input)));
  const auto rewrite = [](Builder& scope, const Graph&, const Node& node, const Values& copies) {
    return old_pool(node).transform([&](const Op& pool) {
      return scope.add_node(pool, copies_of(node.inputs, copies), {.outputs = node.outputs.size()});
    });
  };
  builder.splice(graph, inputs, {.rewrite = rewrite});
  for (const ValueInfo& value : builder.graph().values()) {
    for (const std::string& name : value.names) types_.emplace(name, value.type);
  }
}

bool OldPoolSizes::explain(const std::string& name, const Type& declared) const {
  const auto found = types_.find(name);
  return found != types_.end() && found->second.is_known() && !contradicts(found->second, declared);
}

}  // namespace nir::onnx
