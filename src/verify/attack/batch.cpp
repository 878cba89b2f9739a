#include "src/verify/attack/batch.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "src/verify/attack/activation.hpp"
#include "src/verify/network/products.hpp"

namespace nir::verifier {

Batch::Batch(const FusedNetwork& network, std::size_t width, std::stop_token stop)
    : network_(&network),
      width_(width),
      stop_(std::move(stop)),
      values_(network.neuron_count * width),
      derivatives_(values_.size()),
      every_(std::ranges::max_element(network.layers, {}, &FusedLayer::size)->size),
      live_(network.layers.size()) {
  std::ranges::iota(every_, 0);
  live_.front().assign(every_.begin(), every_.begin() + static_cast<std::ptrdiff_t>(network.input_size()));
}

void Batch::forward() {
  for (std::size_t index = 1; index < network_->layers.size() && !stop_.stop_requested(); ++index) {
    const FusedLayer& layer = network_->layers[index];
    FloatLanes* values = block(index);
    for (std::size_t n = 0; n < layer.size; ++n) {
      std::fill_n(values + (n * width_), width_, broadcast<FloatLanes>(static_cast<float>(layer.bias[n])));
    }
    for (const FusedTerm& term : layer.terms) {
      multiply(term, {.width = width_,
                      .from = block(term.source),
                      .sources = live_[term.source],
                      .to = values,
                      .targets = std::span(every_).first(layer.size),
                      .accumulate = true});
    }
    if (layer.kind == LayerKind::opaque) run_opaque(*network_, layer, values_, width_, stop_);
    activate(layer, {.width = width_, .values = values, .derivatives = derivatives_.data() + first_vector(index)},
             live_[index]);
  }
}

void Batch::clear() {
  std::fill_n(input(0), network_->input_size() * width_, FloatLanes{});
  std::fill_n(output(0), network_->output().size * width_, FloatLanes{});
}

// The neurons through which gradients pass.
std::span<const Neuron> Batch::passing(std::size_t layer, float leak) const {
  return leak > 0 ? std::span(every_).first(network_->layers[layer].size) : std::span(live_[layer]);
}

void Batch::backward(float leak) {
  const auto flat = broadcast<FloatLanes>(leak);
  has_gradients_.assign(live_.size(), false);
  has_gradients_.front() = has_gradients_.back() = true;
  for (std::size_t index = live_.size() - 1; index > 0 && !stop_.stop_requested(); --index) {
    if (!has_gradients_[index]) continue;
    FloatLanes* gradients = block(index);
    const FloatLanes* derivatives = derivatives_.data() + first_vector(index);
    for (const std::size_t n : passing(index, leak)) {
      for (std::size_t at = n * width_; at < (n + 1) * width_; ++at) {
        gradients[at] *= derivatives[at] == 0 ? flat : derivatives[at];
      }
    }
    for (const FusedTerm& term : network_->layers[index].terms) {
      multiply_transposed(term, {.width = width_,
                                 .from = gradients,
                                 .sources = passing(index, leak),
                                 .to = block(term.source),
                                 .targets = passing(term.source, leak),
                                 .accumulate = has_gradients_[term.source]});
      has_gradients_[term.source] = true;
    }
  }
}

}  // namespace nir::verifier
