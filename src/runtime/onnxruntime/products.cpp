// What may become of a product of a dequantized tensor, beyond rounding.
#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include <fmt/format.h>
#include <nir/evaluator.hpp>
#include <nir/ops.hpp>

#include "src/runtime/onnxruntime/rules.hpp"
#include "src/runtime/onnxruntime/weights.hpp"

namespace nir::runtime::ort {
namespace {

// What may be added to each element of the result, under dimensions that broadcast to it.
struct Shifts {
  Extents extents;
  std::vector<double> lowest;
  std::vector<double> highest;

  double largest() const { return lowest.empty() ? 0 : std::max(-std::ranges::min(lowest), std::ranges::max(highest)); }
  Value applied_to(const Editor& editor, Value result) const {
    if (largest() == 0) return result;
    std::vector<float> middles;
    std::vector<float> radii;
    for (const auto [low, high] : std::views::zip(lowest, highest)) {
      middles.push_back(static_cast<float>((low + high) / 2));
      radii.push_back(static_cast<float>((high - low) / 2 * (1 + (4 * roundoff))));
    }
    return editor.noisy(editor.add(op::Add{}, {result, editor.constant(Tensor::of(extents, middles))}),
                        editor.constant(Tensor::of(extents, radii)));
  }
};

class ProductReview {
 public:
  ProductReview(const Site& site, const Product& product, Quantizer x)
      : site_(site),
        survey_(site.survey),
        product_(product),
        x_(std::move(x)),
        w_(dequantizer_before(survey_, product.weights)),
        results_(quantizers_after(survey_, site.result())) {}

  Patch allowance() {
    if (!results_.empty() && !x_.axis && !site_.node.op.is<op::MatMul>()) {
      floats_ = quantize_float_operands(survey_, product_, x_.scale(), w_ ? w_->scales : std::vector<double>());
    }
    if (!w_ && is_folded_first()) {
      return site_.refuse_defect(
          "may fold the nodes after it into its float weights, and then quantize those to 8 bits");
    }
    const bool has_byte_weights = floats_.weights || (w_ && w_->has_bytes());
    may_be_fused_ = x_.has_bytes() && has_byte_weights && !site_.node.op.is<op::ConvTranspose>() &&
                    (!results_.empty() || !site_.node.op.is<op::Conv>());
    if (may_be_fused_ && (x_.axis || (w_ && w_->axis && (w_->axis != product_.channel_axis || w_->block_size != 0)))) {
      return site_.refuse_defect(
          "may run it in a kernel that takes one scale for the operand and one for each output channel, which these "
          "are not");
    }
    if (!shift_biases()) {
      return site_.refuse(
          "may add the bias in the units of an integer kernel, which nir follows only for a stored bias");
    }
    if (may_be_fused_ && largest_sum() >= 0x1p31) {
      return site_.refuse_defect("may sum its products and its bias in int32, which they can overflow");
    }
    report();
    if (!floats_.weights && shifts_.largest() == 0) return {};
    site_.findings.exceeds_rounding = true;
    return patch();
  }

 private:
  /// Returns false if a bias may be added in a way that nir cannot follow.
  bool shift_biases() {
    const std::optional<Quantizer> bias = dequantizer_before(survey_, product_.bias);
    const bool has_integer_bias = may_be_fused_ && bias && bias->type == ElementType::int32 && product_.beta == 1;
    const bool is_out_of_place =
        site_.node.op.is<op::Add>() &&
        std::ranges::any_of(site_.node.inputs, [&](ValueId operand) { return survey_.is_transposed(operand); });
    if ((has_integer_bias && (!dequantizer_of(survey_, product_.bias) || survey_.constant(bias->codes) == nullptr)) ||
        (is_out_of_place && (has_integer_bias || floats_.bias_codes))) {
      return false;
    }
    if (has_integer_bias) shift_bias(*survey_.constant(bias->codes), dequantized(*bias));
    if (floats_.bias_codes) shift_bias(*floats_.bias_codes, *survey_.constant(product_.bias));
    return true;
  }

  Patch patch() const {
    return [product = product_, weights = floats_.weights, shifts = shifts_,
            is_certain = quantizes_for_certain()](const Editor& editor) {
      if (!weights) return shifts.applied_to(editor, editor.as_written());
      const bool is_split = product.node != &editor.node;
      Value result = editor.add(product.node->op,
                                {editor[product.x], weights->add(editor), is_split ? Value() : editor[product.bias]});
      if (is_split) result = editor.add(op::Add{}, {result, editor[product.bias]});
      return shifts.applied_to(editor, is_certain ? result : editor.between(editor.as_written(), result));
    };
  }

  Tensor dequantized(const Quantizer& bias) const {
    std::vector<std::optional<Tensor>> operands;
    for (const ValueId operand : bias.node->inputs) operands.push_back(site_.graph[operand].constant);
    return evaluate(bias.node->op, operands).front();
  }

  std::vector<double> weight_scales() const { return w_ ? w_->scales : std::vector<double>{floats_.weights->scale}; }

  // Whether its float weights may be quantized once constant factors and terms have been folded into them.
  bool is_folded_first() const {
    if (survey_.constant(product_.weights) == nullptr || site_.node.op.is<op::Add>()) return false;
    const auto is_folded = [&](const Node& node) {
      const bool has_one_variable =
          std::ranges::count_if(node.inputs, [&](ValueId value) { return value && survey_.varies(value); }) == 1;
      if (site_.node.op.is<op::Conv>()) {
        return has_one_variable && is_any_of<op::BatchNormalization, op::Add, op::Mul>(node) &&
               folds_into_channels(node);
      }
      return has_one_variable &&
             (site_.node.op.is<op::MatMul>() ? node.op.is<op::BatchNormalization>() : node.op.is<op::Sum>());
    };
    for (std::vector open{site_.result()}; !open.empty();) {
      const ValueId next = open.back();
      open.pop_back();
      for (const Node* reader : survey_.readers_after(next)) {
        if (next != site_.result() && reader->op.is<op::QuantizeLinear>()) return true;
        if (is_folded(*reader)) open.push_back(reader->outputs.front());
      }
    }
    return false;
  }

  // Only what is applied to the convolution's own result, and is no dequantized tensor.
  bool folds_into_channels(const Node& node) const {
    return std::ranges::none_of(node.inputs, [&](ValueId value) {
      return survey_.dequantizer_before(value) != nullptr ||
             is_any_of<op::Relu, op::Clip, op::MaxPool>(site_.source(value));
    });
  }

  // The kernel adds the codes to its sums, whatever their own scale and zero point, and multiplies them by alpha too.
  void shift_bias(const Tensor& codes, const Tensor& written) {
    const std::vector<double> scales = weight_scales();
    const std::vector<double> integers = codes.to_reals();
    const std::vector<double> reals = written.to_reals();
    shifts_.extents = codes.rank() == 0 ? Extents{1} : codes.extents();
    const auto own = static_cast<std::size_t>(shifts_.extents.back());
    const std::size_t columns = std::max(own, scales.size());
    shifts_.extents.back() = static_cast<std::int64_t>(columns);
    shifts_.extents.resize(shifts_.extents.size() + product_.spatial_rank, 1);
    for (std::size_t i = 0; own > 0 && i < integers.size() / own * columns; ++i) {
      const std::size_t at = (i / columns * own) + (i % own);
      const double coded = integers[at] * x_.scale() * scales[i % columns % scales.size()];
      const double as_written = product_.beta * reals[at];
      double low = 0;
      double high = 0;
      for (const double taken : {product_.beta * coded, product_.beta == 1 ? product_.alpha * coded : as_written}) {
        // The allowance for a sum's rounding has room for that of the bias's scale.
        if (std::abs(taken - as_written) <= 4 * roundoff * std::abs(as_written)) continue;
        low = std::min(low, taken - as_written - (16 * roundoff * std::abs(taken)));
        high = std::max(high, taken - as_written + (16 * roundoff * std::abs(taken)));
      }
      shifts_.lowest.push_back(low);
      shifts_.highest.push_back(high);
      largest_code_ = std::max(largest_code_, std::abs(integers[at]));
    }
  }

  double largest_sum() const {
    const std::optional<Extents> extents = site_.graph.type(product_.weights).extents();
    if (!extents || element_count(*extents) == 0) return largest_code_;
    const bool is_matrix = product_.node->op.is<op::MatMul>();
    const std::int64_t terms = is_matrix ? (*extents)[extents->size() - std::min(extents->size(), 2UZ)]
                                         : element_count(*extents) / (*extents)[product_.channel_axis];
    const double worst = largest_code_ + (255.0 * 255 * static_cast<double>(terms));
    const Tensor* codes = w_ ? survey_.constant(w_->codes) : nullptr;
    if (worst < 0x1p31 || codes == nullptr || !site_.graph.producer(product_.weights).op.is<op::DequantizeLinear>() ||
        (is_matrix && extents->size() != 2)) {
      return worst;
    }
    const std::int64_t channels = (*extents)[product_.channel_axis];
    const std::int64_t inner = element_count(std::span(*extents).subspan(product_.channel_axis + 1));
    std::vector<double> sums(channels);
    for (const auto [i, code] : std::views::enumerate(codes->to_reals())) {
      const auto channel = static_cast<std::size_t>(i / inner % channels);
      sums[channel] +=
          255 * std::abs(code - (w_->zero_points.empty() ? 0 : w_->zero_points[channel % w_->zero_points.size()]));
    }
    const std::vector<double> biases = bias_magnitudes();
    for (auto [channel, sum] : std::views::enumerate(sums)) {
      sum += std::ssize(biases) == channels ? biases[channel] : largest_code_;
    }
    return std::ranges::max(sums);
  }

  std::vector<double> bias_magnitudes() const {
    const std::optional<Quantizer> bias = dequantizer_of(survey_, product_.bias);
    const Tensor* codes = floats_.bias_codes ? &*floats_.bias_codes : survey_.constant(bias ? bias->codes : ValueId());
    if (codes == nullptr || codes->rank() != 1) return {};
    return {std::from_range, codes->to_reals() | std::views::transform([](double code) { return std::abs(code); })};
  }

  void report() const {
    if (floats_.weights) site_.warn("quantizes its float weights to 8 bits, since it stands between quantizers");
    const double step = results_.empty() ? x_.scale() : results_.front().scale();
    if (shifts_.largest() > step) {
      site_.warn(fmt::format(
          "takes its bias in units of {}the operand's scale times the weights', which changes it by up to {:.3g}",
          product_.alpha == 1 ? "" : "alpha times ", shifts_.largest()));
    }
  }

  bool quantizes_for_certain() const {
    const Node* reader = survey_.only_reader(site_.result());
    return product_.node == &site_.node && !site_.findings.has_departures && survey_.is_as_in_file(site_.node) &&
           dequantizer_of(survey_, product_.x) && reader != nullptr && reader->op.is<op::QuantizeLinear>() &&
           survey_.is_as_in_file(*reader) && !survey_.has_any_of<op::Transpose>();
  }

  const Site& site_;
  const Survey& survey_;
  Product product_;
  Quantizer x_;
  std::optional<Quantizer> w_;
  std::vector<Quantizer> results_;
  FloatOperands floats_;
  Shifts shifts_;
  double largest_code_ = 0;
  bool may_be_fused_ = false;
};

Patch allow_for_kernel(const Site& site) {
  const std::optional<Product> product = product_ending_at(site.survey, site.node);
  std::optional<Quantizer> x = product ? dequantizer_before(site.survey, product->x) : std::nullopt;
  return x ? ProductReview(site, *product, *std::move(x)).allowance() : Patch();
}

}  // namespace

Rules product_allowances() {
  static constexpr auto rules = std::to_array<Rule>({
      {&op::Conv::schema, allow_for_kernel},
      {&op::ConvTranspose::schema, allow_for_kernel},
      {&op::Gemm::schema, allow_for_kernel},
      {&op::MatMul::schema, allow_for_kernel},
      {&op::Add::schema, allow_for_kernel},
  });
  return rules;
}

}  // namespace nir::runtime::ort
