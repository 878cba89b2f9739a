#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <nir/ops/quantized.hpp>
#include <nir/ops/quantized_microsoft.hpp>
#include <nir/traversal.hpp>

#include "nir/rules/signature.hpp"
#include "src/check/lint/rules.hpp"

namespace nir::checking {
namespace {

constexpr std::size_t absent = std::numeric_limits<std::size_t>::max();
constexpr double largest_sum = std::numeric_limits<std::int32_t>::max();

// A product of bytes that is summed in int32: where its operands are, and how its weights lie.
struct IntegerProduct {
  std::size_t weights = 0;
  std::size_t input_zero = absent;
  std::size_t weight_zero = absent;
  std::size_t bias = absent;
  bool has_channels_first = false;  // or else the weights are [..., terms, channels]
};

std::optional<IntegerProduct> integer_product(const Op& op) {
  using namespace op::microsoft;
  if (op.is<op::MatMulInteger>()) return IntegerProduct{1, 2, 3};
  if (op.is<op::ConvInteger>()) return IntegerProduct{1, 2, 3, absent, true};
  if (op.is<op::QLinearMatMul>()) return IntegerProduct{3, 2, 5};
  if (op.is<op::QLinearConv>()) return IntegerProduct{3, 2, 5, 8, true};
  if (op.is<MatMulIntegerToFloat>()) return IntegerProduct{1, 4, 5};
  if (op.is<DynamicQuantizeMatMul>()) return IntegerProduct{1, absent, 3};
  if (const auto* gemm = op.as<QGemm>()) return IntegerProduct{3, 2, 5, 6, gemm->trans_b};
  return std::nullopt;
}

struct Range {
  double low = 0;
  double high = 0;

  double magnitude() const { return std::max(-low, high); }
};

class Sums {
 public:
  Sums(const Graph& graph, const Node& node, const IntegerProduct& product)
      : graph_(graph), node_(node), product_(product) {
    const Extents extents = graph.type(node.inputs[product.weights]).extents().value_or(Extents());
    if (extents.empty() || std::ranges::contains(extents, 0)) return;
    if (product.has_channels_first) {
      channels_ = extents.front();
      terms_ = (graph.type(node.inputs[product.weights]).size() / channels_).number().value_or(0);
    } else {
      const bool is_vector = extents.size() == 1;
      channels_ = is_vector ? 1 : extents.back();
      terms_ = extents[is_vector ? 0 : extents.size() - 2];
    }
  }

  std::int64_t terms() const { return terms_; }

  // The largest magnitude that a sum can have; or, if no weights of this shape could overflow, a bound on it.
  double largest() const {
    const Range input = centred_range(0, product_.input_zero);
    const std::vector<double> biases = elements(product_.bias);
    double bound = 0;
    for (const double bias : biases) bound = std::max(bound, std::abs(bias));
    bound += static_cast<double>(terms_) * input.magnitude() *
             centred_range(product_.weights, product_.weight_zero).magnitude();
    const Tensor* weights = constant_operand(graph_, node_, product_.weights);
    if (bound <= largest_sum || !weights || terms_ == 0 || is_variable(product_.weight_zero)) return bound;
    return largest_with(*weights, input, biases);
  }

 private:
  bool is_variable(std::size_t operand) const {
    return operand < node_.inputs.size() && node_.inputs[operand] &&
           constant_operand(graph_, node_, operand) == nullptr;
  }

  // A single zero if the operand is omitted or not known.
  std::vector<double> elements(std::size_t operand) const {
    const Tensor* tensor = constant_operand(graph_, node_, operand);
    return tensor && tensor->size() > 0 ? tensor->to_reals() : std::vector{0.0};
  }

  // Of an operand less its zero point. A float operand is quantized as it runs, with any zero point.
  Range centred_range(std::size_t operand, std::size_t zero_point) const {
    const ElementType type = graph_.type(node_.inputs[operand]).element;
    if (!is_integer(type) || is_variable(zero_point)) return {-255, 255};
    const auto [least, greatest] = std::ranges::minmax(elements(zero_point));
    const double lowest_code = is_unsigned(type) ? 0 : -128;
    return {lowest_code - greatest, lowest_code + 255 - least};
  }

  double largest_with(const Tensor& weights, const Range& input, const std::vector<double>& biases) const {
    const std::vector<double> zeros = elements(product_.weight_zero);
    const auto bytes = weights.values<std::uint8_t>();
    const bool is_signed = !is_unsigned(weights.element_type());
    const auto channels = static_cast<std::size_t>(channels_);
    const auto terms = static_cast<std::size_t>(terms_);
    std::vector<Range> sums(bytes.size() / terms);
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      const std::size_t sum =
          product_.has_channels_first ? i / terms : (i / channels / terms * channels) + i % channels;
      const double weight = (is_signed ? static_cast<std::int8_t>(bytes[i]) : bytes[i]) - zeros[sum % zeros.size()];
      sums[sum].low += std::min(weight * input.low, weight * input.high);
      sums[sum].high += std::max(weight * input.low, weight * input.high);
    }
    double largest = 0;
    for (std::size_t sum = 0; sum < sums.size(); ++sum) {
      const double bias = biases[sum % biases.size()];
      largest = std::max(largest, Range{sums[sum].low + bias, sums[sum].high + bias}.magnitude());
    }
    return largest;
  }

  const Graph& graph_;
  const Node& node_;
  IntegerProduct product_;
  std::int64_t channels_ = 0;
  std::int64_t terms_ = 0;
};

// x86 without VNNI adds two uint8 * int8 products in int16, which saturates unless the weights keep to 7 bits.
void lint_saturation(const Graph& graph, const Node& node, const IntegerProduct& product, Remarks& remarks) {
  const Tensor* weights = constant_operand(graph, node, product.weights);
  if (!weights || weights->element_type() != ElementType::int8) return;
  if (graph.type(node.inputs[0]).element == ElementType::int8) return;
  if (std::ranges::none_of(weights->values<std::int8_t>(), [](int weight) { return std::abs(weight) > 64; })) return;
  remarks.note("int16-saturation", graph, node,
               "uint8 inputs meet int8 weights of more than 7 bits, which can saturate on x86 without VNNI");
}

// Symmetric quantization in blocks keeps a sign in its scales.
bool allows_negative_scales(const Op& op) {
  return op.match([](const op::QuantizeLinear& blocked) { return blocked.block_size > 0; },
                  [](const op::DequantizeLinear& blocked) { return blocked.block_size > 0; },
                  [](const Op&) { return false; });
}

}  // namespace

void lint_scales(const Graph& graph, const Node& node, Remarks& remarks) {
  const Schema& schema = node.op.schema();
  if (!schema.signature.contains("_zero_point") || allows_negative_scales(node.op)) return;
  const Signature signature = Signature::parse(schema);
  for (std::size_t operand = 0; operand < node.inputs.size(); ++operand) {
    const Tensor* tensor = constant_operand(graph, node, operand);
    if (!tensor || !is_float(tensor->element_type())) continue;
    if (!signature.input_at(operand)->name.ends_with("_scale") && !node.op.is<op::microsoft::QLinearConcat>()) continue;
    const std::vector<double> scales = tensor->to_reals();
    const auto bad = std::ranges::find_if(scales, [](double scale) { return scale <= 0; });
    if (bad == scales.end()) continue;
    remarks.warn(
        "bad-scale", graph, node,
        fmt::format("the scale \"{}\" should be positive, but is {:g}{}", graph.name(node.inputs[operand]), *bad,
                    scales.size() > 1 ? " at " + index_text(tensor->extents(), bad - scales.begin()) : ""));
  }
}

void lint_integer_products(const Graph& graph, const Node& node, Remarks& remarks) {
  const std::optional<IntegerProduct> product = integer_product(node.op);
  if (!product || !is_integer(graph.type(node.inputs[product->weights]).element)) return;
  const Sums sums(graph, node, *product);
  if (const double largest = sums.largest(); largest > largest_sum) {
    remarks.warn("accumulator-overflow", graph, node,
                 fmt::format("a sum of {} products can reach a magnitude of {:.0f}, and int32 ends at {:.0f}",
                             sums.terms(), largest, largest_sum));
  }
  lint_saturation(graph, node, *product, remarks);
}

}  // namespace nir::checking
