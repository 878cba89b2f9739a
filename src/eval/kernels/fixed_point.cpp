#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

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

void quantize(const op::Quantize& op, Invocation& call) {
  Tensor result = call.allocate();
  const std::span<const float> reals = call.input(0).values<float>();
  const float scale = call.input(1).values<float>().front();
  const std::int64_t zero_point = call.input(2).to_integers().front();
  dispatch<std::int8_t, std::uint8_t, std::int16_t>(result.element_type(), [&]<class T>() {
    const auto code = [zero_point](auto whole) {
      // Past every code, and where NaN ends up: it gives the lowest, as in QuantizeLinear.
      constexpr decltype(whole) far = 0x1p20;
      return saturated<T>(static_cast<std::int64_t>(whole > -far ? std::min(whole, far) : -far) + zero_point);
    };
    T* const codes = result.writable<T>().data();
    if (op.lanes <= 0) {
      std::ranges::transform(reals, codes, [&](float x) { return code(std::round(x / scale)); });
      return;
    }
    const std::size_t in_vectors = reals.size() - (reals.size() % op.lanes);
    const float reciprocal = 1 / scale;
    std::ranges::transform(reals.first(in_vectors), codes, [&](float x) { return code(std::rint(x * reciprocal)); });
    std::ranges::transform(reals.subspan(in_vectors), codes + in_vectors,
                           [&](double x) { return code(std::round(x / scale)); });
  });
}

void high_product(Invocation& call) {
  Tensor result = call.allocate();
  const auto apply = [](std::int64_t a, std::int64_t b) { return saturated<std::int32_t>((a * b + (1 << 30)) >> 31); };
  map_elements<std::int32_t, std::int32_t, std::int32_t>(result, apply, call.input(0), call.input(1));
}

}  // namespace

void add_fixed_point_kernels(KernelTable& table) {
  table.add<rescale, op::Rescale>(Operands::declared);
  table.add<quantize, op::Quantize>(Operands::declared);
  table.add<high_product, op::DoublingHighMul>(Operands::declared);
}

}  // namespace nir
