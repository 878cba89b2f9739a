#include "src/verify/certify/relevance.hpp"

#include <algorithm>
#include <iterator>

#include "src/verify/certify/narrower.hpp"
#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

/// The rounding of a neuron that is not needed may be this share of the largest needed value.
constexpr double tolerable_rounding = 1e-6;

}  // namespace

Relevance::Relevance(const FusedNetwork& network, const Query& query)
    : network_(&network), is_needed_(network.stages.size()) {
  // Other stages must be defined everywhere, and the model's own rounding follows all magnitudes.
  if (!network.only_bends || network.rounds || !has_convolution(network)) return;
  for (std::size_t stage = 0; stage < is_needed_.size(); ++stage) is_needed_[stage].resize(network.stages[stage].size);
  for (const Constraint& constraint : query.constraints) {
    for (const Term& term : constraint.outputs) is_needed_.back().at(term.index) = true;
  }
  std::vector<Neuron> columns;
  for (std::size_t stage = is_needed_.size() - 1; stage > 0; --stage) {
    std::vector<Neuron> rows;
    for (Neuron n = 0; n < is_needed_[stage].size(); ++n) {
      if (is_needed_[stage][n]) rows.push_back(n);
    }
    for (const StageTerm& term : network.stages[stage].terms) {
      reached_columns(term, rows, columns);
      for (const Neuron column : columns) is_needed_[term.source][column] = true;
    }
    if (rows.size() == is_needed_[stage].size()) is_needed_[stage].clear();
  }
}

std::span<const Neuron> Relevance::needed(std::size_t stage, std::span<const Neuron> neurons) {
  if (is_needed_[stage].empty()) return neurons;
  chosen_.clear();
  std::ranges::copy_if(neurons, std::back_inserter(chosen_), [&](Neuron n) { return is_needed_[stage][n]; });
  return chosen_;
}

std::span<const Neuron> Relevance::overgrown(std::size_t stage, std::span<const Neuron> neurons, const Box& z) {
  const std::vector<bool>& is_needed = is_needed_[stage];
  if (is_needed.empty()) return {};
  const std::size_t offset = network_->stages[stage].offset;
  const auto size = [&](Neuron n) { return std::max(-z.lower[offset + n], z.upper[offset + n]); };
  double largest = 0;
  for (Neuron n = 0; n < is_needed.size(); ++n) {
    if (is_needed[n]) largest = std::max(largest, size(n));
  }
  const double limit = largest * tolerable_rounding / sum_error(network_->longest_sum);
  chosen_.clear();
  std::ranges::copy_if(neurons, std::back_inserter(chosen_),
                       [&](Neuron n) { return !is_needed[n] && size(n) > limit; });
  return chosen_;
}

}  // namespace nir::verifier
