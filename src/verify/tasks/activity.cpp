#include <algorithm>
#include <cmath>
#include <random>
#include <ranges>
#include <variant>

#include <nir/activity.hpp>
#include <nir/diagnostic.hpp>

#include "src/verify/network/curves.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir {
namespace {

const layer::Activation* quantizer_at(const Layer& layer) {
  const auto* activation = std::get_if<layer::Activation>(&layer.operation);
  return activation != nullptr && activation->curve == Curve::quantize ? activation : nullptr;
}

/// For each layer, its own name, or else that of the first named one that follows from it.
std::vector<std::string> names_of_layers(const Network& network) {
  std::vector<std::string> names(network.layers().size());
  for (LayerId id = names.size(); id-- > 0;) {
    if (!network[id].values.empty()) names[id] = network[id].values.front().name;
    for (const LayerId source : sources_of(network[id])) {
      if (!names[id].empty()) names[source] = names[id];
    }
  }
  return names;
}

/// The extremes that each quantizer's operand took, by the quantizer's layer.
std::vector<Box> sampled_operands(const Network& network, const Query& query, const std::stop_token& stop) {
  std::vector<Box> extremes;
  for (const Layer& layer : network.layers()) {
    const std::size_t size = quantizer_at(layer) ? layer.size : 0;
    extremes.push_back(
        {.lower = std::vector(size, verifier::infinity), .upper = std::vector(size, -verifier::infinity)});
  }
  if (std::ranges::none_of(network.layers(), quantizer_at)) return extremes;
  std::mt19937_64 random(network.input_size());
  // Extremes often lie on faces of the box, so some coordinates are put there.
  std::uniform_real_distribution share(-verifier::tuning::sampling::saturation_overhang,
                                       1 + verifier::tuning::sampling::saturation_overhang);
  for (int count = 0; count < verifier::tuning::sampling::saturation_runs && !stop.stop_requested(); ++count) {
    std::vector<double> point;
    for (const InputRange& range : query.regions[random() % query.regions.size()].box) {
      point.push_back(
          std::lerp(range.lower.rounded_up(), range.upper.rounded_down(), std::clamp(share(random), 0.0, 1.0)));
    }
    const std::vector<std::vector<double>> values = network.evaluate(point);
    for (auto [layer, box] : std::views::zip(network.layers(), extremes)) {
      for (std::size_t i = 0; i < box.lower.size(); ++i) {
        box.lower[i] = std::min(box.lower[i], values[quantizer_at(layer)->source][i]);
        box.upper[i] = std::max(box.upper[i], values[quantizer_at(layer)->source][i]);
      }
    }
  }
  return extremes;
}

/// Whether it may round to a code that is not among the limits. A tie may go either way.
Saturation saturation_of(const layer::Activation& quantizer, const Box& proved, const Box& sampled) {
  Saturation saturation{.size = proved.lower.size(), .lowest_is_zero = true};
  for (std::size_t i = 0; i < saturation.size; ++i) {
    const double lowest = quantizer.parameters[2 * i] - 0.5;
    const double highest = quantizer.parameters[(2 * i) + 1] + 0.5;
    if (proved.lower[i] <= lowest) saturation.below.possible.push_back(i);
    if (proved.upper[i] >= highest) saturation.above.possible.push_back(i);
    if (sampled.lower[i] < lowest) saturation.below.seen.push_back(i);
    if (sampled.upper[i] > highest) saturation.above.seen.push_back(i);
    saturation.lowest_is_zero = saturation.lowest_is_zero && quantizer.parameters[2 * i] == 0;
  }
  return saturation;
}

/// What is within `margin` of zero counts as zero.
NeuronActivity activity_of(std::string name, const Box& operand, double margin) {
  NeuronActivity neurons{.name = std::move(name), .size = operand.lower.size()};
  for (std::size_t i = 0; i < neurons.size; ++i) {
    if (operand.upper[i] <= margin) {
      neurons.always_off.push_back(i);
    } else if (operand.lower[i] >= -margin) {
      neurons.always_on.push_back(i);
    }
  }
  return neurons;
}

}  // namespace

Activity find_activity(const Network& network, const Query& query, const Bounds& bounds, const std::stop_token& stop) {
  const auto fits = [&](const Region& region) { return region.box.size() == network.input_size(); };
  if (bounds.layers.size() != network.layers().size() || query.regions.empty() ||
      !std::ranges::all_of(query.regions, fits)) {
    throw Error(Failure::usage, "query-mismatch", "the bounds must be those of all layers, over the query's boxes");
  }
  const std::vector<std::string> names = names_of_layers(network);
  const std::vector<Box> sampled = sampled_operands(network, query, stop);
  Activity activity;
  for (const auto& [layer, name, seen] : std::views::zip(network.layers(), names, sampled)) {
    const auto* activation = std::get_if<layer::Activation>(&layer.operation);
    if (activation == nullptr) continue;
    const Box& operand = bounds.layers[activation->source];
    if (quantizer_at(layer)) {
      Saturation& saturation = activity.quantizers.emplace_back(saturation_of(*activation, operand, seen));
      saturation.name = name;
      if (saturation.lowest_is_zero && !saturation.below.possible.empty()) {
        activity.neurons.push_back(activity_of(name, operand, std::nextafter(0.5, 0.0)));
      }
    } else if (is_relu(*activation) && !layer.values.empty()) {
      activity.neurons.push_back(activity_of(name, operand, 0));
    }
  }
  return activity;
}

}  // namespace nir
