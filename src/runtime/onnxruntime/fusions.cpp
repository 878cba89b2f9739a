// Dequantizers, an operator and its quantizer become one integer kernel. The kernels that give the bits of their float
// forms are left out: tables, Concat, Where, and those that move codes.
#include <algorithm>
#include <array>
#include <ranges>

#include <nir/ops.hpp>

#include "src/runtime/onnxruntime/resize.hpp"
#include "src/runtime/onnxruntime/rules.hpp"
#include "src/runtime/onnxruntime/weights.hpp"

namespace nir::runtime::ort {
namespace {

namespace microsoft = op::microsoft;

// An operator with its dequantizers, and its quantizer if it has one.
struct Group {
  const Node* node = nullptr;
  std::vector<Quantizer> operands;
  std::optional<Quantizer> result;

  const Quantizer& x() const { return operands.front(); }
  // The first operands' codes, scales and zero points.
  Values coded(const Editor& editor, std::size_t count) const {
    Values values;
    for (const Quantizer& operand : operands | std::views::take(count)) values.append_range(operand.operands(editor));
    return values;
  }
  Values with_result(const Editor& editor, Values values) const {
    if (result) values.append_range(result->operands(editor) | std::views::drop(1));
    return values;
  }
  Value bias(const Editor& editor) const { return operands.size() > 2 ? editor[operands[2].codes] : Value(); }
};

std::optional<Group> group_of(const Survey& survey, const Node& node, std::optional<Quantizer> result) {
  Group group{.node = &node, .result = std::move(result)};
  for (const ValueId input : node.inputs | std::views::take(node.op.is<op::Resize>() ? 1 : 3)) {
    std::optional<Quantizer> operand = dequantizer_of(survey, input);
    if (!operand) return {};
    group.operands.push_back(*std::move(operand));
  }
  if (group.operands.empty() || !group.x().is_plain()) return {};
  if (survey.graph().type(node.outputs.front()).element != ElementType::float32) return {};
  if (group.result && (group.result->axis || group.result->type != group.x().type)) return {};
  return group;
}

Patch fuse_product(const Site& site, const Group& group) {
  const Node& node = *group.node;
  const Quantizer& w = group.operands[1];
  const Product product = *product_ending_at(site.survey, node);
  if (!w.has_bytes() || w.block_size != 0 || (w.axis && w.axis != product.channel_axis)) return {};
  if (product.bias && (group.operands[2].type != ElementType::int32 || product.beta != 1)) return {};
  // On x86-64, only a Gemm is fused for int8 operands.
  const auto* gemm = node.op.as<op::Gemm>();
  if (group.x().type == ElementType::int8 && (gemm == nullptr || w.type != ElementType::int8)) return {};
  return [group, gemm](const Editor& editor) {
    Values operands = group.coded(editor, 2);
    if (gemm != nullptr) {
      operands.push_back(group.bias(editor));
      const microsoft::QGemm kernel{.alpha = gemm->alpha, .trans_a = gemm->trans_a, .trans_b = gemm->trans_b};
      return editor.add(kernel, group.with_result(editor, operands));
    }
    if (!group.result) {
      return editor.add(microsoft::MatMulIntegerToFloat{},
                        {operands[0], operands[3], operands[1], operands[4], operands[2], operands[5]});
    }
    operands = group.with_result(editor, operands);
    if (group.node->op.is<op::MatMul>()) return editor.add(op::QLinearMatMul{}, operands);
    operands.push_back(group.bias(editor));
    return editor.add(Op::make(op::QLinearConv::schema, group.node->op.attributes()), operands);
  };
}

Patch as_kernel(const Group& group, const Op& kernel) {
  return [=](const Editor& editor) { return editor.add(kernel, group.with_result(editor, group.coded(editor, 2))); };
}

Patch fuse_pair(const Site& site, const Group& group) {
  if (!group.operands[1].is_plain() || group.operands[1].type != group.x().type) return {};
  if (group.node->op.is<op::Mul>()) return as_kernel(group, microsoft::QLinearMul{});
  // The order of its roundings follows from which operand repeats along the innermost axis, and so from the layout.
  site.findings.is_guess |= site.graph.type(group.x().codes).shape != site.graph.type(site.result()).shape;
  return as_kernel(group, microsoft::QLinearAdd{});
}

Patch fuse_pool(const Group& group, const op::AveragePool& pool) {
  if (std::ranges::any_of(pool.dilations, [](std::int64_t step) { return step != 1; })) return {};
  return as_kernel(group, microsoft::QLinearAveragePool{.auto_pad = pool.auto_pad,
                                                        .ceil_mode = pool.ceil_mode,
                                                        .count_include_pad = pool.count_include_pad,
                                                        .kernel_shape = pool.kernel_shape,
                                                        .pads = pool.pads,
                                                        .strides = pool.strides});
}

Patch fuse_resize(const Group& group, const op::Resize& resize) {
  if (resize.mode != op::Interpolation::linear || !group.x().equals(*group.result)) return {};
  return [group](const Editor& editor) { return resized_codes(editor, *group.node, editor[group.x().codes]); };
}

Patch fuse_with_quantizer(const Site& site) {
  const Node& node = site.graph.producer(site.operand(0));
  std::optional<Quantizer> result = quantizer_of(site.survey, site.operand(0));
  const std::optional<Group> group = result ? group_of(site.survey, node, std::move(result)) : std::nullopt;
  if (!group) return {};
  if (is_any_of<op::Conv, op::Gemm, op::MatMul>(node)) return fuse_product(site, *group);
  if (is_any_of<op::Add, op::Mul>(node)) return fuse_pair(site, *group);
  if (node.op.is<op::GlobalAveragePool>()) return as_kernel(*group, microsoft::QLinearGlobalAveragePool{});
  if (const auto* pool = node.op.as<op::AveragePool>()) return fuse_pool(*group, *pool);
  const auto* resize = node.op.as<op::Resize>();
  return resize != nullptr ? fuse_resize(*group, *resize) : Patch();
}

Patch fuse_to_floats(const Site& site) {
  if (blocking_reader(site.survey, site.result()) != nullptr) return {};
  const std::optional<Group> group = group_of(site.survey, site.node, {});
  return group ? fuse_product(site, *group) : Patch();
}

}  // namespace

Rules group_fusions() {
  static constexpr auto rules = std::to_array<Rule>({
      {&op::QuantizeLinear::schema, fuse_with_quantizer},
      {&op::Gemm::schema, fuse_to_floats},
      {&op::MatMul::schema, fuse_to_floats},
  });
  return rules;
}

}  // namespace nir::runtime::ort
