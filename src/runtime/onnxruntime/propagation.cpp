// The passes that bring quantizers next to the operators that have integer kernels.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <ranges>

#include <nir/ops.hpp>

#include "src/runtime/onnxruntime/quantizer.hpp"
#include "src/runtime/onnxruntime/rules.hpp"

namespace nir::runtime::ort {
namespace {

// Beyond this, a chain of nodes that only move data is no layer of a model.
constexpr int longest_chain = 64;

Value requantized(const Editor& editor, Value real, const Quantizer& like) {
  Values operands = like.operands(editor);
  operands.front() = real;
  operands.front() = editor.add(op::QuantizeLinear{}, operands);
  return editor.add(op::DequantizeLinear{}, operands);
}

bool is_bias_of(const Dims& bias, const Dims& result) {
  if (bias.size() == 1) return certainly_equal(bias.front(), result.back());
  if (bias.size() != 2 || result.size() != 2) return false;
  const bool has_rows = certainly_equal(bias[0], result[0]);
  return certainly_equal(bias[1], result[1]) ? has_rows || bias[0] == 1 : has_rows && bias[1] == 1;
}

Patch make_gemm(const Site& site) {
  const Survey& survey = site.survey;
  for (const std::size_t side : {0UZ, 1UZ}) {
    const Node& product = site.graph.producer(site.operand(side));
    if (!product.op.is<op::MatMul>() || survey.only_reader(site.operand(side)) == nullptr) continue;
    const auto is_coded = [&](ValueId value) { return survey.dequantizer_before(value) != nullptr; };
    const Type& left = site.graph.type(product.inputs[0]);
    const Type& result = site.graph.type(site.operand(side));
    const Shape& bias = site.graph.type(site.operand(1 - side)).shape;
    if (std::ranges::none_of(product.inputs, is_coded) || survey.rank(product.inputs[1]) != 2 || !bias ||
        !result.shape) {
      continue;
    }
    const bool is_matrix = survey.rank(product.inputs[0]) == 2;
    // The file may leave open the sizes that are fixed here, and then there is no Gemm.
    site.findings.is_guess |= !is_matrix;
    if (!is_bias_of(*bias, *result.shape) || (!is_matrix && (!left.extents() || !result.extents()))) continue;
    return [&product, side, is_matrix, from = left.extents(), to = result.extents()](const Editor& editor) {
      const auto reshaped = [&](Value value, const Extents& extents) {
        return editor.add(op::Reshape{}, {value, editor.constant(Tensor::list(extents))});
      };
      const Value x = editor[product.inputs[0]];
      const Value gemm = editor.add(op::Gemm{}, {is_matrix ? x : reshaped(x, {-1, from->back()}),
                                                 editor[product.inputs[1]], editor.operands()[1 - side]});
      return is_matrix ? gemm : reshaped(gemm, *to);
    };
  }
  return {};
}

Patch quantize_operand(const Site& site) {
  const Survey& survey = site.survey;
  const Node& source = site.graph.producer(site.operand(0));
  if (!carries_quantizers(site.node) || source.op.is<op::DequantizeLinear>()) return {};
  if (!source.op.is<op::Input>() && survey.only_reader(site.operand(0)) == nullptr) return {};
  const Node* reader = survey.only_reader(site.result());
  for (int step = 0; step < longest_chain && reader != nullptr && carries_quantizers(*reader); ++step) {
    reader = survey.only_reader(reader->outputs.front());
  }
  const std::optional<Quantizer> quantizer = as_quantizer(survey, reader);
  // Before an input's own quantizer, a copy changes nothing.
  if (!quantizer || quantizer->axis || source.op.is<op::Input>() || !is_float(site.graph.type(site.result()).element)) {
    return {};
  }
  const Tensor scale = Tensor::scalar(quantizer->scale());
  const Tensor zero_point = Tensor::scalar(quantizer->zero_point()).as(quantizer->type);
  if (site.graph.type(site.result()).element != ElementType::float32) return {};
  return [scale, zero_point](const Editor& editor) {
    Values operands = editor.operands();
    const Values parameters{editor.constant(scale), editor.constant(zero_point)};
    const Value codes = editor.add(op::QuantizeLinear{}, {operands.front(), parameters[0], parameters[1]});
    operands.front() = editor.add(op::DequantizeLinear{}, {codes, parameters[0], parameters[1]});
    return editor.add(editor.node.op, operands);
  };
}

Patch quantize_result(const Site& site) {
  const Survey& survey = site.survey;
  const auto quantizes = [](const Node* reader) { return reader->op.is<op::QuantizeLinear>(); };
  const Node* node = &site.node;
  for (int step = 0; step < longest_chain && carries_quantizers(*node); ++step) {
    if (std::ranges::any_of(survey.readers(node->outputs.front()), quantizes)) return {};
    node = &site.graph.producer(node->inputs.front());
  }
  const std::optional<Quantizer> source = node != &site.node ? as_dequantizer(survey, node) : std::nullopt;
  if (!source || source->axis || !source->has_bytes() ||
      site.graph.type(site.result()).element != ElementType::float32) {
    return {};
  }
  if (site.node.op.is<op::Transpose>() && !survey.varies(site.result())) return {};
  return [source](const Editor& editor) { return requantized(editor, editor.as_written(), *source); };
}

// Stored codes are transposed in place.
Patch transpose_codes(const Site& site) {
  const std::optional<Quantizer> source = dequantizer_of(site.survey, site.operand(0));
  const std::optional<Quantizer> moved = dequantizer_before(site.survey, site.result());
  if (!source || !moved || source->block_size != 0 || site.survey.varies(site.result())) return {};
  return [source, axis = static_cast<std::int64_t>(moved->axis.value_or(0))](const Editor& editor) {
    Values operands = source->operands(editor);
    operands.front() = editor.add(editor.node.op, {operands.front()});
    return editor.add(op::DequantizeLinear{.axis = axis}, operands);
  };
}

Patch remove_limit(const Site& site) {
  const Survey& survey = site.survey;
  const std::optional<Quantizer> quantizer = quantizer_of(survey, site.result());
  if (!quantizer || quantizer->axis || !is_integer(quantizer->type)) return {};
  const auto is_idle = [&](std::size_t position, double code, float sign) {
    if (!site.operand(position)) return true;
    const std::optional<double> limit = survey.scalar(site.operand(position));
    const float own = quantizer->scale() * static_cast<float>(code - quantizer->zero_point());
    return limit && sign * (static_cast<float>(*limit) - own) <= std::numeric_limits<float>::epsilon();
  };
  const bool is_removed = site.node.op.is<op::Relu>()
                              ? quantizer->zero_point() == quantizer->lowest()
                              : is_idle(1, quantizer->lowest(), 1) && is_idle(2, quantizer->highest(), -1);
  if (!is_removed || quantizer->zero_points.empty()) return {};
  return [](const Editor& editor) { return editor.operands().front(); };
}

Patch make_unsigned(const Site& site) {
  if (!becomes_unsigned(site.survey, site.operand(0))) return {};
  const Node& quantizer = site.graph.producer(site.operand(0));
  const Tensor zero_point = Tensor::scalar(static_cast<std::uint8_t>(*site.survey.scalar(site.operand(2)) + 128));
  return [&quantizer, zero_point](const Editor& editor) {
    const Value zero = editor.constant(zero_point);
    const Value codes =
        editor.add(op::QuantizeLinear{}, {editor[quantizer.inputs[0]], editor[quantizer.inputs[1]], zero});
    return editor.add(editor.node.op, {codes, editor.operands()[1], zero});
  };
}

}  // namespace

Rules gemm_fusions() {
  static constexpr auto rules =
      std::to_array<Rule>({{&op::Add::schema, make_gemm}, {&op::Transpose::schema, transpose_codes}});
  return rules;
}

Rules backward_propagation() { return on_movers<quantize_operand>; }
Rules forward_propagation() { return on_movers<quantize_result>; }
Rules limit_removals() {
  static constexpr auto rules =
      std::to_array<Rule>({{&op::Relu::schema, remove_limit}, {&op::Clip::schema, remove_limit}});
  return rules;
}

Rules unsigned_conversions() {
  static constexpr auto rules = std::to_array<Rule>({{&op::DequantizeLinear::schema, make_unsigned}});
  return rules;
}

bool is_hard_to_foresee(const Survey& survey, const Node& node) {
  const ValueId result = node.outputs.front();
  if (node.provenance.is_overridable) return true;
  if (node.inputs.empty()) return false;
  const Node* source = survey.dequantizer_before(node.inputs.front());
  if (!survey.varies(result)) {
    return source != nullptr || (node.op.is<op::Shape>() && survey.varies(node.inputs.front()));
  }
  const auto is_unused = [&](ValueId value) { return survey.readers(value).empty() && !survey.is_output(value); };
  if (!survey.is_as_in_file(node) || std::ranges::all_of(node.outputs, is_unused)) return true;
  if (is_any_of<op::Transpose, op::Shape, op::Call>(node) ||
      (survey.handed_on(node) && !is_any_of<op::Identity, op::Cast>(node))) {
    return true;
  }
  if (node.op.is<op::Pad>()) return source != nullptr && !quantizer_of(survey, result);
  if (node.op.is<op::Clip>()) return !quantizers_after(survey, result).empty();
  return node.op.is<op::QuantizeLinear>() && dequantizer_of(survey, survey.behind(node.inputs.front()));
}

}  // namespace nir::runtime::ort
