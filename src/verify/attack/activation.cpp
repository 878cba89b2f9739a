#include "src/verify/attack/activation.hpp"

namespace nir::verifier {
namespace {

void activate_bends(const Stage& stage, const StageBlock& block, std::vector<Neuron>& live) {
  const auto [width, values, derivatives] = block;
  live.resize(stage.size);
  std::size_t count = 0;
  for (Neuron n = 0; n < stage.size; ++n) {
    const auto bend = broadcast<FloatLanes>(static_cast<float>(stage.slope_below_zero[n]));
    FloatLanes steepness{};
    for (std::size_t at = n * width; at < (n + 1) * width; ++at) {
      const FloatLanes derivative = values[at] < 0 ? bend : broadcast<FloatLanes>(1);
      derivatives[at] = derivative;
      values[at] *= derivative;
      steepness += magnitude(derivative);
    }
    live[count] = n;
    count += static_cast<std::size_t>(!all_zero(steepness));
  }
  live.resize(count);
}

}  // namespace

void activate(const Stage& stage, const StageBlock& block, std::vector<Neuron>& live) {
  activate_bends(stage, block, live);
}

}  // namespace nir::verifier
