// Operators that scale each row by a sum over it.
#include <algorithm>
#include <cmath>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "src/tflite/defects.hpp"
#include "src/tflite/fractions.hpp"
#include "src/tflite/short_curves.hpp"
#include "src/tflite/to_ir.hpp"
#include "src/tflite/to_ir/kernel_parts.hpp"

namespace nir::tflite::to_ir {
namespace {

Value row_sums(Value x) { return node(op::ReduceSum{}, {x, Tensor::list(Extents{-1})}); }

void expect_result_scale(const Use& use, float scale, std::int64_t zero_point) {
  const CodeScale found = result_scale(use);
  require(found.scale == scale && found.zero_point == zero_point, Fault::value,
          "its result must have the scale {} and the zero point {}, but has {} and {}", scale, zero_point, found.scale,
          found.zero_point);
}

// Tables by a code's distance from the greatest. They end where a logit could leave Q5.26, between -15.5 and -31.
struct Exponentials {
  explicit Exponentials(double step) {
    require(step > 0x1p-26, Fault::unsupported, "its codes are {} apart, which TFLite's kernel cannot hold", step);
    const Multiplier factor(std::min(step, 32 - 0x1p-26));
    const int left = 57 - factor.shift;
    for (std::int64_t distance = 0; distance < 256 && distance << left <= 31 << 26; ++distance) {
      logits.push_back(high_product(-(distance << left), factor.mantissa));
      powers.push_back(exponential(logits.back()));
      terms.push_back(shifted_right(powers.back(), 12));
    }
  }

  static Value at(Extents table, Value distances, std::int64_t beyond = 0) {
    table.resize(256, beyond);
    return nir::gather(Tensor::list(table).as(ElementType::int32), distances);
  }

  Extents logits;  // Q5.26
  Extents powers;  // Q0.31
  Extents terms;   // Q12.19
};

// The sum of the exponentials is at least 1, and each of its terms is rounded at 2^-19. The rest errs by far less.
double error_of_sum(const Use& use) {
  const Dims dims = dialect::dims_of(use[0]);
  const std::int64_t count = dims.empty() ? 1 : dims.back().number().value_or(1 << 24);
  return 0x1p-20 * static_cast<double>(count + 8);
}

Value real_softmax(const Use& use) {
  const float beta = use.options.real("beta");
  const Value logits = real_value(use, 0);
  return nir::softmax(beta == 1 ? logits : logits * beta);
}

Value short_softmax(const Use& use) {
  expect_short_fractions(use);
  const Dims dims = dialect::dims_of(use[0]);
  require(!dims.empty() && certainly_less(dims.back(), 65'536), Fault::unsupported,
          "32 bits may not hold the sum over a row of {}", use[0].type());
  const auto at_least_lowest = [](Value x) { return node(op::Max{}, {x, -32'768}); };
  const double factor = scale_of(use, 0).scale * use.options.real("beta") / (10.0 / 65'535);
  require(factor < 0x1p15, Fault::unsupported, "its codes are too far apart for TFLite's kernel");
  const Value logits = rescaled(-below_greatest(use[0]), factor) + 32'767;
  const Value powers = in_short_table(softmax_exponentials(), at_least_lowest(logits));
  const Value sums = row_sums(powers);
  const Value room = headroom(sums);
  // The sum is taken to between 1 and 2, with 16 bits after the point.
  const Value mantissa = node(op::Rescale{}, {sums * power_of_two(room), 1, 14, Tensor::scalar(-98'304)});
  const Value share = in_short_table(softmax_reciprocals(), node(op::Min{}, {mantissa, 32'767}));
  return node(op::Rescale{}, {powers, share, 30 - room, Tensor::scalar<std::int16_t>(0)});
}

}  // namespace

Value below_greatest(Value codes) {
  const Value wide = nir::cast(codes, ElementType::int32);
  return node(op::ReduceMax{}, {wide, Tensor::list(Extents{-1})}) - wide;
}

CodeScale probability_scale(ElementType type) {
  return {.scale = std::ldexp(1.0F, -bit_width(type)), .zero_point = dialect::range_of(type).first};
}

Value enclosed_softmax(const Use& use, Value exact, const CodeScale& result) {
  return enclosed(exact, codes_near(real_softmax(use), error_of_sum(use), result, use.result_type()));
}

Value enclosed_log_softmax(const Use& use, Value exact) {
  const double step = scale_of(use, 0).scale;
  // Past its tables the reference gives the lowest code, which stands for -255/16.
  const std::size_t reach = Exponentials(step).logits.size();
  const double cut_off = reach < 256 ? std::max((255.0 / 16) - (static_cast<double>(reach) * step), 0.0) : 0;
  // The optimized kernel subtracts in float32, after it has scaled codes of up to 255.
  const double radius = error_of_sum(use) + 0x1p-16 + (0x1p-13 * step) + cut_off;
  return enclosed(exact, result_near(use, node(op::LogSoftmax{}, {real_value(use, 0)}), radius));
}

Values softmax(const Use& use) {
  const ElementType type = use.result_type();
  if (!holds_codes(use[0]) || is_float(type)) return {from_real(use, real_softmax(use))};
  if (holds_shorts(use[0])) return {short_softmax(use)};
  if (!defects::softmax(use).empty()) return {from_real(use, real_softmax(use))};
  const Exponentials tables(double{use.options.real("beta")} * scale_of(use, 0).scale);
  const Value distances = below_greatest(use[0]);
  const Scaled share = reciprocal(row_sums(Exponentials::at(tables.terms, distances)));
  const Value probabilities = high_product(Exponentials::at(tables.powers, distances), share.mantissa);
  // The first 8 bits go unrounded, which changes nothing, and leaves room for the half.
  const Value steps = shifted_right(probabilities / 256, relu(share.shift) + (23 - bit_width(type)));
  const CodeScale result = probability_scale(type);
  const Value codes = node(op::Min{}, {steps + result.zero_point, dialect::range_of(type).second});
  return {enclosed_softmax(use, nir::cast(codes, type), result)};
}

Values log_softmax(const Use& use) {
  if (!holds_codes(use[0])) return dialect::one_to_one(use);
  expect_result_scale(use, 1.0F / 16, dialect::range_of(use.result_type()).second);
  if (!defects::softmax(use).empty()) return {from_real(use, node(op::LogSoftmax{}, {real_value(use, 0)}))};
  const Exponentials tables(scale_of(use, 0).scale);
  const Value distances = below_greatest(use[0]);
  const Value offsets = logarithm(row_sums(Exponentials::at(tables.terms, distances)));
  // All from -16 down saturate alike, and so need not wrap.
  constexpr std::int64_t lowest = -(std::int64_t{16} << 26);
  const Value logits = node(op::Max{}, {Exponentials::at(tables.logits, distances, lowest), lowest});
  return {enclosed_log_softmax(use, dialect::saturated(shifted_right(logits - offsets, 22), result_zero_point(use)))};
}

Values l2_normalization(const Use& use) {
  const auto normalized = [](Value x, double least) { return x / node(op::Max{}, {sqrt(row_sums(x * x)), least}); };
  require(fused_activation(use) == "NONE", Fault::unsupported, "TFLite's kernels take no fused activation here");
  if (!holds_codes(use[0])) return {normalized(use[0], 1e-6)};
  expect_result_scale(use, 1.0F / 128, dialect::range_of(use.result_type()).first + 128);
  const Value x = centred(use, 0);
  const Scaled root = tflite::reciprocal_root(row_sums(x * x));
  // The factor of 128 goes before the product, but in int8 only as far as the shift does not cancel it.
  const Value cancelled = node(op::Min{}, {root.shift, use.result_type() == ElementType::int8 ? 7 : 0});
  const Value fine = high_product(x * power_of_two(7 - cancelled), root.mantissa);
  const Value exact = dialect::saturated(shifted_right(fine, root.shift - cancelled), result_zero_point(use));
  // Rounding twice costs up to a quarter of a step, and the root is right to 16 bits.
  const double radius = (0.25 / 128) + 0x1p-16;
  return {enclosed(exact, result_near(use, normalized(nir::cast(x, ElementType::float32), 0.5), radius))};
}

}  // namespace nir::tflite::to_ir
