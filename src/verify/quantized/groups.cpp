#include "src/verify/quantized/groups.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <nir/ops/activation.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/convolution.hpp>
#include <nir/ops/linear.hpp>
#include <nir/ops/normalization.hpp>
#include <nir/ops/pooling.hpp>
#include <nir/ops/quantized.hpp>
#include <nir/ops/quantized_microsoft.hpp>
#include <nir/ops/shape.hpp>

#include "nir/splice.hpp"

namespace nir::verifier {
namespace {

namespace microsoft = op::microsoft;

/// The operands of a QuantizeLinear or a DequantizeLinear, as copied.
struct Coded {
  Value values;
  Value scale;
  Value zero_point;
  std::optional<std::int64_t> axis;  ///< From the front, if the scale is per channel.
};

struct Kernel {
  Op op;
  Values operands;
  bool works_on_rows = false;  ///< Its first operand and its result have all their leading dimensions as one.
};

class GroupMatcher {
 public:
  GroupMatcher(Builder& builder, const Graph& graph, const Values& copies)
      : builder_(builder), graph_(graph), copies_(copies) {}

  template <class Struct>
  std::optional<Coded> coded(const Node& node, ValueId codes) const {
    const auto* op = node.op.as<Struct>();
    if (op == nullptr || op->block_size != 0 || graph_.type(node.inputs[1]).element != ElementType::float32) return {};
    const Values operands = copies_of(node.inputs, copies_);
    const std::optional<Extents> scales = operands[1].type().extents();
    if (!scales) return {};
    Coded found{.values = operands[0], .scale = operands[1]};
    found.zero_point =
        operands.size() > 2 ? operands[2] : builder_.constant(Tensor::zeros(graph_.type(codes).element, *scales));
    const auto rank = std::ssize(graph_.type(codes).shape.value_or(Dims()));
    if (element_count(*scales) != 1) found.axis = op->axis < 0 ? op->axis + rank : op->axis;
    return found;
  }

  std::optional<Kernel> kernel_for(const Node& node, const std::optional<Coded>& y) const {
    for (std::size_t side = 0; side < 2 && node.op.is<op::Add>(); ++side) {
      const Node& product = graph_.producer(node.inputs[side]);
      if (product.op.is<op::MatMul>()) return biased_kernel(product, operand(node, 1 - side), y);
    }
    const std::optional<Coded> x = operand(node, 0);
    if (!x || x->axis) return {};
    if (node.inputs.size() > 1) {
      const std::optional<Coded> w = operand(node, 1);
      return w ? binary_kernel(node, *x, *w, y) : std::nullopt;
    }
    const std::optional<Op> op = unary_kernel(node.op);
    if (!op || !y) return {};
    return Kernel{.op = *op, .operands = {x->values, x->scale, x->zero_point, y->scale, y->zero_point}};
  }

 private:
  std::optional<Coded> operand(const Node& node, std::size_t index) const {
    if (index >= node.inputs.size() || !node.inputs[index]) return {};
    const Node& producer = graph_.producer(node.inputs[index]);
    return producer.inputs.empty() ? std::nullopt : coded<op::DequantizeLinear>(producer, producer.inputs[0]);
  }

  static std::optional<Op> unary_kernel(const Op& op) {
    if (op.is<op::Sigmoid>()) return microsoft::QLinearSigmoid{};
    if (op.is<op::GlobalAveragePool>()) return microsoft::QLinearGlobalAveragePool{};
    if (const auto* leaky = op.as<op::LeakyRelu>()) return microsoft::QLinearLeakyRelu{.alpha = leaky->alpha};
    if (const auto* softmax = op.as<op::Softmax>()) return microsoft::QLinearSoftmax{.axis = softmax->axis};
    const auto* pool = op.as<op::AveragePool>();
    if (pool == nullptr || std::ranges::any_of(pool->dilations, [](std::int64_t step) { return step != 1; })) return {};
    return microsoft::QLinearAveragePool{.auto_pad = pool->auto_pad,
                                         .ceil_mode = pool->ceil_mode,
                                         .count_include_pad = pool->count_include_pad,
                                         .kernel_shape = pool->kernel_shape,
                                         .pads = pool->pads,
                                         .strides = pool->strides};
  }

  /// The integers of a node's bias, which a kernel takes to be in the units of its sums. Omitted if it has no bias.
  std::optional<Value> bias_of(const Node& node) const {
    if (node.inputs.size() < 3) return Value{};
    return operand(node, 2).transform([](const Coded& bias) { return bias.values; });
  }

  /// A runtime first makes a Gemm of a MatMul and the Add that follows it.
  std::optional<Kernel> biased_kernel(const Node& product, const std::optional<Coded>& bias,
                                      const std::optional<Coded>& y) const {
    const std::optional<Coded> x = operand(product, 0);
    const std::optional<Coded> w = operand(product, 1);
    if (!x || !w || !bias || x->axis || w->axis.value_or(1) != 1) return {};
    Values operands{x->values, x->scale, x->zero_point, w->values, w->scale, w->zero_point, bias->values};
    if (y) operands.append_range(Values{y->scale, y->zero_point});
    return Kernel{.op = microsoft::QGemm{}, .operands = operands, .works_on_rows = true};
  }

  std::optional<Kernel> binary_kernel(const Node& node, const Coded& x, const Coded& w,
                                      const std::optional<Coded>& y) const {
    Values operands{x.values, x.scale, x.zero_point, w.values, w.scale, w.zero_point};
    const Values result = y ? Values{y->scale, y->zero_point} : Values{};
    if (const auto* gemm = node.op.as<op::Gemm>()) {
      const std::optional<Value> bias = bias_of(node);
      if (!bias || (*bias && gemm->beta != 1) || (w.axis && w.axis != (gemm->trans_b ? 0 : 1))) return {};
      operands.push_back(*bias);
      operands.append_range(result);
      return Kernel{.op = microsoft::QGemm{.alpha = gemm->alpha, .trans_a = gemm->trans_a, .trans_b = gemm->trans_b},
                    .operands = operands};
    }
    operands.append_range(result);
    if (node.op.is<op::MatMul>() && (!w.axis || *w.axis + 1 == std::ssize(w.values.type().shape.value_or(Dims())))) {
      if (y) return Kernel{.op = op::QLinearMatMul{}, .operands = operands};
      return Kernel{.op = microsoft::MatMulIntegerToFloat{},
                    .operands = {x.values, w.values, x.scale, w.scale, x.zero_point, w.zero_point}};
    }
    if (!y) return {};
    if (node.op.is<op::Add>()) return Kernel{.op = microsoft::QLinearAdd{}, .operands = operands};
    if (node.op.is<op::Mul>()) return Kernel{.op = microsoft::QLinearMul{}, .operands = operands};
    const std::optional<Value> bias = bias_of(node);
    if (!node.op.is<op::Conv>() || !bias || w.axis.value_or(0) != 0) return {};
    operands.push_back(*bias);
    return Kernel{.op = Op::make(op::QLinearConv::schema, node.op.attributes()), .operands = operands};
  }

  Builder& builder_;
  const Graph& graph_;
  const Values& copies_;
};

Value add_kernel(Builder& builder, Kernel kernel, const Type& result) {
  const std::optional<Extents> extents = result.extents();
  if (!kernel.works_on_rows || !extents) return builder.add(kernel.op, kernel.operands);
  kernel.operands.front() = builder.add(op::Flatten{.axis = -1}, {kernel.operands.front()});
  return builder.add(op::Reshape{},
                     {builder.add(kernel.op, kernel.operands), builder.constant(Tensor::list(*extents))});
}

}  // namespace

std::optional<FusedGroup> fuse_group(Builder& builder, const Graph& graph, const Node& last, const Values& copies) {
  if (last.inputs.empty() || last.outputs.size() != 1) return {};
  const GroupMatcher matcher(builder, graph, copies);
  const std::optional<Coded> y = matcher.coded<op::QuantizeLinear>(last, last.outputs[0]);
  if (y && y->axis) return {};
  const Node* node = y ? &graph.producer(last.inputs[0]) : &last;
  const Node* limiter = y && (node->op.is<op::Relu>() || node->op.is<op::Clip>()) ? node : nullptr;
  if (limiter) node = &graph.producer(limiter->inputs[0]);
  const std::optional<Kernel> kernel = matcher.kernel_for(*node, y);
  if (!kernel) return {};

  FusedGroup fused{.kernel = fmt::format("{} at node \"{}\"", kernel->op.name(), graph.label(*node))};
  try {
    fused.result = add_kernel(builder, *kernel, graph.type(last.outputs[0]));
  } catch (const Error&) {  // The kernel does not take these types or shapes.
    return {};
  }
  if (limiter) {
    Values operands = copies_of(limiter->inputs, copies);
    operands.front() = builder.add(op::DequantizeLinear{}, {fused.result, y->scale, y->zero_point});
    fused.result = builder.add(op::QuantizeLinear{}, {builder.add(limiter->op, operands), y->scale, y->zero_point});
  }
  return fused.result.type().element == graph.type(last.outputs[0]).element ? std::optional(fused) : std::nullopt;
}

}  // namespace nir::verifier
