#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "src/tflite/quantization.hpp"

// What the reference kernels share with each other, and with TFLite's other sets of kernels.
namespace nir::tflite::to_ir {

// products.cpp

// The int32 sums of a convolution or a matrix product, with their bias.
struct Sums {
  Value value;
  float input_scale = 1;
  std::size_t trailing = 0;  // how many axes follow the channels

  std::vector<Multiplier> factors(const Use& use) const;
  // The reference's codes, before a fused activation.
  Value rounded_twice(const Use& use) const;
};

struct ProductKernel {
  Value (*to_codes)(const Use&, const Sums&) = nullptr;
  Value (*rounded)(Value x, const Extents& axes, bool is_asymmetric) = rounded_on_the_fly;
};

Values weighted_sums_by(const Use& use, const ProductKernel& kernel);

// arithmetic.cpp

inline constexpr int sum_headroom = 20;

// Two operands on one scale, `unit`, which is finer than their own by about `headroom` bits.
struct Aligned {
  Aligned(const Use& use, int headroom);
  Value operand(const Use& use, std::size_t index) const;
  // The codes of their sum or difference.
  Value combined(const Use& use, Value first, Value second) const;

  int headroom;
  std::array<double, 2> factors{};
  double unit = 0;
};

// The codes of an ADD or a SUB, in an enclosure that holds for every set of kernels.
Value enclosed_sum(const Use& use, Value exact);
// From the product of a MUL's centred codes to those of its result.
float product_factor(const Use& use);
// `x` reduced along the operator's axes, and how many elements each result then stands for.
Value reduced(const Use& use, const Schema& schema, Value x);
std::int64_t reduced_count(const Use& use);
// A SUM or a MEAN as `round(sum * factor + offset) + zero_point` in float32, where the sum is that of the plain codes,
// and the offset makes up for their zero point.
Value total_in_floats(const Use& use, float factor, float offset, std::int64_t zero_point);

// curves.cpp

// The result for each of the 256 codes, from the lowest on.
using Table = std::vector<double>;
using Formula = std::function<Value(Value real)>;

// `entry` takes a code. Its results are saturated.
Table table_of(const Use& use, const std::function<double(float code)>& entry);
// Rejects a result that is not Q0.15.
void expect_short_fractions(const Use& use);
// The reference's, for an operator whose row names `curve`.
Table curve_table(const Use& use);
// An operand's entry in the first table. Any other is what another build of the kernel may have. The enclosure is the
// formula, with as much noise as it takes to reach every entry.
Value looked_up(const Use& use, std::size_t operand, const std::vector<Table>& tables, const Formula& formula);

// normalization.cpp

// How far each code is below the greatest along the last axis, as int32.
Value below_greatest(Value codes);
// Enclosures that hold for the reference and for the optimized kernels.
Value enclosed_softmax(const Use& use, Value exact, const CodeScale& result);
Value enclosed_log_softmax(const Use& use, Value exact);
// What the reference takes a SOFTMAX's result for, whatever the file says.
CodeScale probability_scale(ElementType type);

// images.cpp

// The height or the width in a bilinear resize.
struct ResizedAxis {
  ResizedAxis(const Use& use, std::int64_t axis);
  float step() const { return static_cast<float>(span) / static_cast<float>(steps); }

  std::int64_t from;
  std::int64_t to;
  bool has_half_pixels;
  std::int64_t span = 0;   // So many pixels of the input
  std::int64_t steps = 0;  // go to so many of the result.
};

// The four pixels around each position, and the weight of each side.
struct Corners {
  Value upper_left, upper_right, lower_left, lower_right;
  Value up, down, left, right;
};

// A bilinear resize of uint8, whose kernels differ in the order of their float32 steps.
Value blended_in_floats(const Use& use, Value (*sum_of)(const Corners&));

}  // namespace nir::tflite::to_ir
