#include "src/verify/attack/activation.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <optional>

#include "src/verify/network/widest.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

template <std::size_t Bytes>
void activate_relus(const FusedLayer& layer, const LayerBlock& block, std::vector<Neuron>& live) {
  using Vector = VectorOf<float, Bytes>;
  using Bits = VectorOf<std::int32_t, Bytes>;
  constexpr auto one = std::bit_cast<std::int32_t>(1.0F);
  const auto [width, values, derivatives] = block;
  live.resize(layer.size);
  std::size_t count = 0;
  for (Neuron n = 0; n < layer.size; ++n) {
    const auto negative_slope = std::bit_cast<std::int32_t>(static_cast<float>(layer.slope_below_zero[n]));
    Bits any{};
    for (std::size_t at = n * width; at < (n + 1) * width; at += Bytes / sizeof(FloatLanes)) {
      Vector value;
      std::memcpy(&value, values + at, Bytes);
      // The derivative is `value < 0 ? negative_slope : 1`, selected by the sign bit.
      const Bits derivative = one ^ ((reinterpret_cast<Bits>(value) >> 31) & (one ^ negative_slope));
      value *= reinterpret_cast<Vector>(derivative);
      std::memcpy(values + at, &value, Bytes);
      std::memcpy(derivatives + at, &derivative, Bytes);
      any |= derivative;
    }
    live[count] = n;
    count += fold<std::int32_t, Bytes>(any, [](auto& left, const auto& right) { left |= right; }) == 0 ? 0 : 1;
  }
  live.resize(count);
}

double mean_magnitude(const FusedLayer& layer, const LayerBlock& block) {
  FloatLanes total{};
  for (std::size_t n = 0; n < layer.size; ++n) total += magnitude(block.values[n * block.width]);
  return (total[0] / static_cast<double>(layer.size)) + 1e-30;
}

void activate_curves(const FusedLayer& layer, const LayerBlock& block) {
  const auto [width, values, derivatives] = block;
  const CurveRule& rule = rule_of(layer.curve);
  const bool is_jump = rule.kind == CurveKind::step && std::isfinite(rule.values.upper);
  std::array<double, tuning::attack::surrogate_widths.size()> sharpness{};
  sharpness.fill(1);
  if (is_jump) {
    const double size = mean_magnitude(layer, block);
    std::ranges::transform(tuning::attack::surrogate_widths, sharpness.begin(),
                           [&](double share) { return 1 / (share * size); });
  }
  for (Neuron n = 0; n < layer.size; ++n) {
    const ElementCurve curve = layer.curve_of(n);
    for (std::size_t at = n * width; at < (n + 1) * width; ++at) {
      for (std::size_t lane = 0; lane < float_lane_count; ++lane) {
        const double z = values[at][lane];
        const double scale = sharpness[lane % sharpness.size()];
        values[at][lane] = static_cast<float>(curve.value(z));
        derivatives[at][lane] = static_cast<float>(scale * curve.derivative(scale * z));
      }
    }
  }
}

// The gradient passes straight through the rounding, but not through a limit.
void activate_quantizers(const FusedLayer& layer, const LayerBlock& block) {
  const auto [width, values, derivatives] = block;
  for (std::size_t n = 0; n < layer.size; ++n) {
    const auto least = broadcast<FloatLanes>(static_cast<float>(layer.parameters[2 * n]));
    const auto most = broadcast<FloatLanes>(static_cast<float>(layer.parameters[(2 * n) + 1]));
    for (std::size_t at = n * width; at < (n + 1) * width; ++at) {
      const FloatLanes held = smaller(larger(values[at], least), most);
      derivatives[at] = held == values[at] ? broadcast<FloatLanes>(1) : FloatLanes{};
      values[at] = magnitude(held) < 0x1p22F ? (held + rounder<float>)-rounder<float> : held;
    }
  }
}

void activate_products(const FusedLayer& layer, const LayerBlock& block) {
  const auto [width, values, derivatives] = block;
  for (std::size_t n = 0; n < layer.size; n += 2) {
    for (std::size_t x = n * width; x < (n + 1) * width; ++x) {
      const std::size_t y = x + width;
      derivatives[x] = values[y];
      derivatives[y] = values[x];
      values[x] = values[y] = values[x] * values[y] / 2;
    }
  }
}

}  // namespace

void activate(const FusedLayer& layer, const LayerBlock& block, std::vector<Neuron>& live) {
  if (layer.kind == LayerKind::relu) {
    with_widest_vectors(block.width * sizeof(FloatLanes),
                        [&]<std::size_t Bytes> { activate_relus<Bytes>(layer, block, live); });
    return;
  }
  if (layer.kind == LayerKind::curve) {
    (layer.curve == Curve::quantize ? activate_quantizers : activate_curves)(layer, block);
  }
  if (layer.kind == LayerKind::product) activate_products(layer, block);
  live.resize(layer.size);
  std::ranges::iota(live, 0);
}

void run_opaque(const FusedNetwork& network, const FusedLayer& layer, std::span<FloatLanes> values, std::size_t width,
                const std::stop_token& stop) {
  const auto block = [&](const FusedLayer& of, std::size_t neuron) { return &values[(of.offset + neuron) * width]; };
  std::vector<double> arguments;
  std::vector<double> previous;
  std::optional<std::vector<double>> results;
  for (std::size_t lane = 0; lane < width * float_lane_count && !stop.stop_requested(); ++lane) {
    arguments.clear();
    for (const auto& [source, neuron] : layer.opaque.arguments) {
      arguments.push_back(lane_of(block(network.layers[source], neuron), lane));
    }
    if (lane == 0 || arguments != previous) results = layer.opaque.run(arguments, arguments);
    std::swap(arguments, previous);
    for (std::size_t n = 0; n < layer.size; ++n) {
      const bool has_result = results && n < results->size();
      set_lane(block(layer, n), lane,
               has_result ? static_cast<float>((*results)[n]) : std::numeric_limits<float>::quiet_NaN());
    }
  }
}

}  // namespace nir::verifier
