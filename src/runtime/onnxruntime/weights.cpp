// The optimizer quantizes the float weights and bias of a product that stands between quantizers.
#include "src/runtime/onnxruntime/weights.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <nir/evaluator.hpp>
#include <nir/ops.hpp>

#include "src/runtime/onnxruntime/rules.hpp"

namespace nir::runtime::ort {
namespace {

const Tensor* stored_floats(const Survey& survey, ValueId value) {
  const auto* stored = value ? survey.graph().producer(value).op.as<op::Constant>() : nullptr;
  return stored != nullptr && stored->value.element_type() == ElementType::float32 ? &stored->value : nullptr;
}

// What is out of range becomes the lowest value, as x86 converts it.
std::int32_t to_code(float quotient) {
  const float rounded = std::nearbyint(quotient);
  return std::abs(rounded) < 0x1p31F ? static_cast<std::int32_t>(rounded) : std::numeric_limits<std::int32_t>::min();
}

Patch quantize_operands(const Site& site) {
  const Survey& survey = site.survey;
  const std::optional<Product> product = product_ending_at(survey, site.node);
  const std::optional<Quantizer> x = product ? dequantizer_of(survey, product->x) : std::nullopt;
  if (!x || x->axis || survey.readers(site.result()).size() != 1) return {};
  const Node* reader = survey.readers(site.result()).front();
  if (is_any_of<op::Relu, op::Clip>(*reader) && survey.readers(reader->outputs.front()).size() == 1) {
    reader = survey.readers(reader->outputs.front()).front();
  }
  const std::optional<Quantizer> w = dequantizer_of(survey, product->weights);
  if (!reader->op.is<op::QuantizeLinear>() || (w && w->axis && w->axis != product->channel_axis)) return {};
  const FloatOperands quantized =
      quantize_float_operands(survey, *product, x->scale(), w ? w->scales : std::vector<double>());
  if (!quantized.weights && !quantized.bias_codes) return {};
  // It passes over weights whose dequantizer so much as mentions blocks, which the graph does not keep.
  site.findings.is_guess |= w && w->axis && w->node->provenance.opset >= 21;
  return [quantized, x, w](const Editor& editor) {
    Values operands = editor.operands();
    if (quantized.weights) operands[1] = quantized.weights->add(editor);
    if (quantized.bias_codes) {
      const Value scale = w ? editor[w->node->inputs[1]] : editor.number(quantized.weights->scale);
      operands[2] = editor.add(
          op::DequantizeLinear{.axis = 0},
          {editor.constant(*quantized.bias_codes), editor.add(op::Mul{}, {editor.number(x->scale()), scale})});
    }
    return editor.add(editor.node.op, operands);
  };
}

}  // namespace

std::optional<Product> product_ending_at(const Survey& survey, const Node& last) {
  Product product{.node = &last, .bias = operand_of(last, 2)};
  if (last.op.is<op::Add>()) {
    const auto source = [&](std::size_t side) { return &survey.graph().producer(survey.behind(last.inputs[side])); };
    const std::size_t side = source(0)->op.is<op::MatMul>() ? 0 : 1;
    product = {.node = source(side), .bias = last.inputs[1 - side]};
    if (!product.node->op.is<op::MatMul>() || survey.rank(product.node->inputs[1]) != 2) return {};
  }
  product.x = product.node->inputs[0];
  product.weights = product.node->inputs[1];
  const std::size_t rank = std::max(survey.rank(product.weights).value_or(2), 2UZ);
  if (const auto* gemm = last.op.as<op::Gemm>()) {
    product.alpha = gemm->alpha;
    product.beta = gemm->beta;
    product.channel_axis = gemm->trans_b ? 0 : 1;
  } else if (product.node->op.is<op::MatMul>()) {
    product.channel_axis = rank - 1;
  } else {
    product.channel_axis = last.op.is<op::Conv>() ? 0 : 1;
    product.spatial_rank = rank - 2;
  }
  return product;
}

QuantizedWeights::QuantizedWeights(const Tensor& weights) : real(weights) {
  float least = 0;
  float greatest = 0;
  for (const float weight : weights.values<float>()) {
    least = std::min(least, weight);
    greatest = std::max(greatest, weight);
  }
  if (greatest > least) scale = (greatest - least) / 255;
  zero_point = static_cast<std::int8_t>(std::nearbyint(std::fmax(-128.0F, std::fmin(127.0F, -128 - (least / scale)))));
}

Value QuantizedWeights::add(const Editor& editor) const {
  const std::array<std::optional<Tensor>, 3> operands{real, Tensor::scalar(scale), Tensor::scalar(zero_point)};
  return editor.add(op::DequantizeLinear{}, {editor.constant(evaluate(op::QuantizeLinear{}, operands).front()),
                                             editor.constant(*operands[1]), editor.constant(*operands[2])});
}

FloatOperands quantize_float_operands(const Survey& survey, const Product& product, float x_scale,
                                      std::vector<double> scales) {
  const Tensor* bias = stored_floats(survey, product.bias);
  if (product.bias && (bias == nullptr || bias->rank() != 1)) return {};
  FloatOperands quantized;
  if (scales.empty()) {
    const Tensor* weights = stored_floats(survey, product.weights);
    if (weights == nullptr) return {};
    scales = {quantized.weights.emplace(*weights).scale};
  }
  if (bias == nullptr || (scales.size() > 1 && std::ssize(scales) != bias->size())) return quantized;
  std::vector<std::int32_t> codes;
  for (const float element : bias->values<float>()) {
    codes.push_back(to_code(element / (x_scale * static_cast<float>(scales[codes.size() % scales.size()]))));
  }
  quantized.bias_codes = Tensor::list(codes);
  return quantized;
}

Rules weight_quantization() {
  static constexpr auto rules = std::to_array<Rule>({
      {&op::Conv::schema, quantize_operands},
      {&op::ConvTranspose::schema, quantize_operands},
      {&op::Gemm::schema, quantize_operands},
  });
  return rules;
}

}  // namespace nir::runtime::ort
