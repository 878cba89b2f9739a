#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include <nir/ops/fixed_point.hpp>

#include "src/eval/compute/broadcast.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

template <class T>
T saturated(std::int64_t value) {
  return static_cast<T>(std::clamp<std::int64_t>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

void rescale(const op::Rescale& op, Invocation& call) {
  Tensor result = call.allocate();
  const std::int64_t zero_point = call.input(3).to_integers().front();
  const std::int64_t nudge = op.double_round ? 1 << 30 : 0;
  dispatch<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t>(result.element_type(), [&]<class T>() {
    const auto apply = [zero_point, nudge](std::int64_t x, std::int64_t multiplier, std::int32_t shift) {
      const std::int64_t away_from_zero = x < 0 ? -nudge : nudge;
      const std::int64_t half = (std::int64_t{1} << (shift - 1)) + (shift > 31 ? away_from_zero : 0);
      return saturated<T>(((x * multiplier + half) >> shift) + zero_point);
    };
    map_elements<T, std::int32_t, std::int32_t, std::int32_t>(result, apply, call.input(0), call.input(1),
                                                              call.input(2));
  });
}

void quantize(Invocation& call) {
  Tensor result = call.allocate();
  const float scale = call.input(1).values<float>().front();
  const std::int64_t zero_point = call.input(2).to_integers().front();
  dispatch<std::int8_t, std::uint8_t, std::int16_t>(result.element_type(), [&]<class T>() {
    const auto apply = [scale, zero_point](float x) {
      // Past every code, and where NaN ends up: it gives the lowest, as in QuantizeLinear.
      constexpr float far = 0x1p20F;
      const float quotient = x / scale;
      const float near = quotient > -far ? std::min(quotient, far) : -far;
      return saturated<T>(static_cast<std::int64_t>(std::round(near)) + zero_point);
    };
    map_elements<T, float>(result, apply, call.input(0));
  });
}

}  // namespace

void add_fixed_point_kernels(KernelTable& table) {
  table.add<rescale, op::Rescale>(Operands::declared);
  table.add<quantize, op::Quantize>(Operands::declared);
}

}  // namespace nir
