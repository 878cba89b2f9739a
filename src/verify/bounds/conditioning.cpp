#include "src/verify/bounds/conditioning.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <ranges>
#include <utility>

#include "src/verify/bounds/problem.hpp"
#include "src/verify/bounds/relaxation.hpp"
#include "src/verify/bounds/sweep.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/network/traversal.hpp"
#include "src/verify/resources/deadline.hpp"

namespace nir::verifier {
namespace {

constexpr std::size_t most_samples = 16;

/// An output that is proved to be small, as a probability is, counts as large as it may be, wherever it was sampled.
double share_of_size(double error, double size, double magnitude) {
  return error > 0 ? error / std::max(size, magnitude < 2 ? magnitude : 0) : 0;
}

double worst_share(const ProbedOutputs& outputs, std::span<const double> sizes) {
  double worst = 0;
  for (const double share : std::views::zip_transform(share_of_size, outputs.errors, sizes, outputs.magnitudes)) {
    worst = std::max(worst, share);
  }
  return worst;
}

/// Calls `see(inputs, outputs)` at some points. They are off the centre, where symmetry often makes an output zero.
void sample(const Query& query, const Network& network, std::size_t samples, auto&& see) {
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): the same samples each time
  for (std::size_t index = 0; index < samples; ++index) {
    std::vector<double> point;
    for (const InputRange& range : query.regions[index % query.regions.size()].box) {
      const double share = std::uniform_real_distribution<double>()(random);
      point.push_back(std::lerp(range.lower.rounded_down(), range.upper.rounded_up(), share));
    }
    see(point, outputs_at(network, point));
  }
}

void raise_to_magnitudes(std::span<double> largest, std::span<const double> values) {
  for (auto [kept, value] : std::views::zip(largest, values)) kept = std::max(kept, std::abs(value));
}

}  // namespace

bool notes_rounding(const Network& network) {
  return std::ranges::any_of(network.layers(), [](const Layer& layer) { return !layer.origin.node.empty(); });
}

std::vector<double> typical_sizes(const Query& query, const Network& network, std::size_t samples) {
  std::vector<double> sizes(network.output_size());
  sample(query, network, samples,
         [&](const auto& /*inputs*/, const auto& outputs) { raise_to_magnitudes(sizes, outputs); });
  for (const Layer::Value& output : network.output_values()) {
    const std::span<double> own = std::span(sizes).subspan(output.offset, output.size());
    std::vector<double> sorted(std::from_range, own);
    std::ranges::sort(sorted);
    for (double& size : own) size = std::max(size, sorted[(sorted.size() - 1) / 2]);
  }
  return sizes;
}

std::vector<double> sizes_in(const Query& query, const Network& network, std::size_t samples) {
  std::vector<double> point(network.input_size());
  std::vector<double> outputs(network.output_size());
  sample(query, network, samples, [&](const auto& inputs, const auto& results) {
    raise_to_magnitudes(point, inputs);
    raise_to_magnitudes(outputs, results);
  });
  return sizes_beside(query, point, outputs);
}

std::vector<double> sizes_beside(const Query& query, std::span<const double> inputs, std::span<const double> outputs,
                                 std::span<const double> margins) {
  std::vector sizes(outputs.size(), infinity);
  for (const auto& [index, constraint] : std::views::zip(std::views::iota(0UZ), query.constraints)) {
    double size = std::abs(constraint.bound.rounded_up());
    for (const Term& term : constraint.inputs) size += std::abs(term.coefficient.rounded_up() * inputs[term.index]);
    for (const Term& term : constraint.outputs) size += std::abs(term.coefficient.rounded_up() * outputs[term.index]);
    if (!margins.empty() && !constraint.outputs.empty()) {
      const double margin_each = margins[index] / static_cast<double>(constraint.outputs.size());
      size = std::max(size, margin_each / room_for_rounding / ordinary_noise);
    }
    for (const Term& term : constraint.outputs) {
      sizes[term.index] =
          std::min(sizes[term.index], (std::isnan(size) ? 0 : size) / std::abs(term.coefficient.rounded_up()));
    }
  }
  return sizes;
}

ProvedRanges::RangeOf ranges_in(const FusedNetwork& fused, const Box& neurons) {
  return [&](LayerId id, std::size_t i) {
    const std::size_t layer = fused.layer_of[id];
    return layer == 0 ? Interval{} : range_of(fused.layers[layer], i, neurons);
  };
}

bool keeps_precision(const ProvedRanges& proved, const Sizes& sizes_at) {
  const ProbedOutputs outputs = probe_rounding(proved);
  return std::ranges::any_of(std::array{1UZ, most_samples}, [&](std::size_t samples) {
    return worst_share(outputs, sizes_at(samples)) <= ordinary_noise;
  });
}

bool keeps_precision_in_each_region(const Network& network, const FusedNetwork& fused, const Query& query,
                                    const Sizes& sizes_at, const std::stop_token& stop) {
  if (query.regions.size() < 2) return false;
  const std::vector<double> sizes = sizes_at(most_samples);
  Sweep sweep(fused, 1, stop);
  const auto keeps = [&](this const auto& self, std::span<const Region> regions, bool may_as_one) -> bool {
    if (stop.stop_requested()) return false;
    if (Domain hull{.inputs = hull_of(regions)}; may_as_one) {
      sweep.run(hull, {.by_crown = Sweep::every_unstable});
      const ProvedRanges proved{network, hull.inputs, ranges_in(fused, hull.pre_activations)};
      if (worst_share(probe_rounding(proved), sizes) <= ordinary_noise) return true;
    }
    const std::size_t half = regions.size() / 2;
    return half > 0 && self(regions.first(half), true) && self(regions.subspan(half), true);
  };
  return keeps(query.regions, false);
}

std::optional<Network> with_rounding_as_noise(const ProvedRanges& proved, const Sizes& sizes_at) {
  NoiseByLayer wanted;
  const auto [errors, magnitudes] = probe_rounding(proved, 0, SIZE_MAX, &wanted);
  const std::vector<double> sizes = sizes_at(most_samples);
  const LayerId output = proved.network.output();
  for (std::size_t i = 0; i < errors.size(); ++i) {
    if (share_of_size(errors[i], sizes[i], magnitudes[i]) <= ordinary_noise / 2) continue;
    if (!std::holds_alternative<layer::Affine>(proved.network[output].operation)) return {};
    wanted.try_emplace(output, errors.size()).first->second[i] = noise_for(errors[i]);
  }
  Network noisy = proved.network;
  for (const auto& [id, noise] : wanted) {
    if (!std::ranges::all_of(noise, [](double amount) { return amount < unbounded; })) return {};
    noisy.add_noise(id, noise);
  }
  return noisy;
}

std::optional<Diagnostic> find_lost_precision(const ProvedRanges& proved, const Sizes& sizes_at) {
  return keeps_precision(proved, sizes_at) ? std::nullopt : std::optional(blame_for_lost_precision(proved, sizes_at));
}

Diagnostic blame_for_lost_precision(const ProvedRanges& proved, const Sizes& sizes_at) {
  const std::vector<double> sizes = sizes_at(most_samples);
  const std::span<const Layer> layers = proved.network.layers();
  const auto share_of = [&](LayerId first, LayerId end) {
    return worst_share(probe_rounding(proved, first, end), sizes);
  };
  LayerId first = 0;
  LayerId end = layers.size();
  while (end - first > 1) {
    const LayerId middle = first + ((end - first) / 2);
    const double earlier = share_of(first, middle);
    (earlier > 0 && earlier >= share_of(middle, end) ? end : first) = middle;
  }
  return Diagnostic{.severity = Severity::warning,
                    .code = "precision-lost",
                    .node = layers[first].origin.node,
                    .op = layers[first].origin.op,
                    .message = "precision is lost here: its rounding may move the outputs by more than ordinary noise"};
}

std::optional<Diagnostic> find_lost_precision(const Network& network, const FusedNetwork& fused, const Query& query,
                                              const Sizes& sizes, const VerifyOptions& options) {
  const Deadline deadline(options);
  Domain whole{.inputs = hull_of(query)};
  Sweep(fused, options.threads, deadline.token()).run(whole, {.by_crown = Sweep::every_unstable});
  return find_lost_precision({network, whole.inputs, ranges_in(fused, whole.pre_activations)}, sizes);
}

}  // namespace nir::verifier
