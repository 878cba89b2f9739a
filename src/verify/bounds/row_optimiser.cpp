#include "src/verify/bounds/row_optimiser.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "src/verify/certify/rounding.hpp"

namespace nir::verifier {
namespace {

constexpr std::size_t subnetwork_bytes = std::size_t{512} << 20;

}  // namespace

RowOptimiser::RowOptimiser(const FusedNetwork& network, std::stop_token stop)
    : network_(network), stop_(std::move(stop)), solver_(stop_), certificate_(network) {}

void RowOptimiser::set_domain(const Domain& domain) {
  domain_ = &domain;
  certificate_.set_ranges(domain.inputs, domain.neurons);
}

void RowOptimiser::add_blame(const dual::Subnetwork& subnetwork, std::span<const double> bounds,
                             std::span<float> blame) const {
  for (dual::Slot slot = 0; slot < subnetwork.open.size(); ++slot) {
    const dual::Subnetwork::OpenNeuron& neuron = subnetwork.open[slot];
    float weight = 0;
    for (std::size_t lane = 0; lane < bounds.size(); ++lane) {
      if (bounds[lane] <= 0) weight = std::max(weight, std::abs(dual::get(solver_.coefficient(slot), lane)));
    }
    // One that costs nothing itself still shapes the ranges of later neurons.
    blame[neuron.place] = std::max({blame[neuron.place], weight * neuron.lines.gap, std::numeric_limits<float>::min()});
  }
}

std::vector<double> RowOptimiser::bound(std::vector<dual::Goal> goals, const dual::Ascent& ascent,
                                        std::span<float> blame) {
  std::vector<double> bounds(goals.size(), -infinity);
  const std::optional subnetwork = dual::extract(network_, *domain_, std::move(goals), subnetwork_bytes, stop_);
  for (std::size_t first = 0; subnetwork && first < bounds.size() && !stop_.stop_requested();
       first += dual::block_lanes) {
    const std::size_t lanes = std::min(dual::block_lanes, bounds.size() - first);
    branches_.clear();
    for (std::size_t lane = 0; lane < lanes; ++lane) branches_.push_back(dual::whole_domain(*subnetwork, first + lane));
    solver_.load(*subnetwork, branches_);
    solver_.climb(ascent);
    for (std::size_t lane = 0; lane < lanes; ++lane) solver_.claim(lane, branches_[lane], claims_[lane]);
    const std::span<const double> proved = certificate_.prove(std::span(claims_).first(lanes), Planes::hull);
    std::ranges::copy(proved, std::span(bounds).subspan(first).begin());
    if (!blame.empty()) add_blame(*subnetwork, proved, blame);
  }
  return bounds;
}

void RowOptimiser::narrow(std::size_t stage, std::span<const Neuron> neurons, const dual::Ascent& ascent, Box& z) {
  const std::size_t offset = network_.stages[stage].offset;
  std::vector<dual::Goal> goals;
  for (const Neuron neuron : neurons) {
    for (const double sign : {1.0, -1.0}) {
      goals.push_back({.target = Claim::Coefficient{.place = static_cast<Place>(offset + neuron), .value = sign}});
    }
  }
  const std::vector<double> bounds = bound(std::move(goals), ascent);
  for (std::size_t i = 0; i < neurons.size(); ++i) {
    const std::size_t place = offset + neurons[i];
    z.lower[place] = std::max(z.lower[place], bounds[2 * i]);
    z.upper[place] = std::min(z.upper[place], -bounds[(2 * i) + 1]);
  }
}

}  // namespace nir::verifier
