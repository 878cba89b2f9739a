#include "src/verify/attack/batch.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "src/verify/network/products.hpp"

namespace nir::verifier {

Batch::Batch(const FusedNetwork& network, std::stop_token stop)
    : network_(&network),
      stop_(std::move(stop)),
      values_(network.neuron_count * max_block_width),
      derivatives_(values_.size()),
      every_(std::ranges::max_element(network.stages, {}, &Stage::size)->size),
      live_(network.stages.size()) {
  std::ranges::iota(every_, 0);
  live_.front().assign(every_.begin(), every_.begin() + static_cast<std::ptrdiff_t>(network.input_size()));
}

void Batch::forward() {
  for (std::size_t index = 1; index < network_->stages.size() && !stop_.stop_requested(); ++index) {
    const Stage& stage = network_->stages[index];
    Lanes* values = block(stage);
    for (std::size_t n = 0; n < stage.size; ++n) {
      std::fill_n(values + (n * max_block_width), max_block_width, broadcast(stage.bias[n]));
    }
    for (const auto& term : stage.terms) {
      multiply(term, {.width = max_block_width,
                      .from = block(network_->stages[term.source]),
                      .sources = live_[term.source],
                      .to = values,
                      .targets = std::span(every_).first(stage.size),
                      .accumulate = true});
    }
    Lanes* derivatives = derivatives_.data() + (stage.offset * max_block_width);
    live_[index].clear();
    for (Neuron n = 0; n < stage.size; ++n) {
      Lanes steepness{};
      for (std::size_t at = n * max_block_width; at < (n + 1) * max_block_width; ++at) {
        derivatives[at] = values[at] < 0 ? broadcast(stage.slope_below_zero[n]) : broadcast(1);
        values[at] *= derivatives[at];
        steepness += magnitude(derivatives[at]);
      }
      if (!all_zero(steepness)) live_[index].push_back(n);
    }
  }
}

void Batch::clear() { std::ranges::fill(values_, Lanes{}); }

void Batch::backward() {
  for (std::size_t index = network_->stages.size() - 1; index > 0 && !stop_.stop_requested(); --index) {
    const Stage& stage = network_->stages[index];
    Lanes* gradients = block(stage);
    const Lanes* derivatives = derivatives_.data() + (stage.offset * max_block_width);
    for (std::size_t at = 0; at < stage.size * max_block_width; ++at) gradients[at] *= derivatives[at];
    for (const auto& term : stage.terms) {
      multiply_transposed(term, {.width = max_block_width,
                                 .from = gradients,
                                 .sources = live_[index],
                                 .to = block(network_->stages[term.source]),
                                 .targets = live_[term.source],
                                 .accumulate = true});
    }
  }
}

}  // namespace nir::verifier
