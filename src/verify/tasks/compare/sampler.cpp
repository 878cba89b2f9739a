#include "src/verify/tasks/compare/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <nir/robustness.hpp>

#include "src/passes/names.hpp"
#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {

double difference_of(double first, double second) {
  if (first == second || (std::isnan(first) && std::isnan(second))) return 0;
  return std::isnan(first - second) ? infinity : std::abs(first - second);
}

double largest_difference(std::span<const double> one, std::span<const double> other) {
  double largest = 0;
  for (const auto [a, b] : std::views::zip(one, other)) largest = std::max(largest, difference_of(a, b));
  return largest;
}

Observation observation_of(std::vector<double> inputs, std::span<const double> outputs) {
  const std::size_t size = outputs.size() / 2;
  Observation seen{.inputs = std::move(inputs),
                   .first = {std::from_range, outputs.first(size)},
                   .second = {std::from_range, outputs.last(size)}};
  for (std::size_t element = 0; element < size; ++element) {
    const double difference = difference_of(seen.first[element], seen.second[element]);
    if (difference <= seen.difference) continue;
    seen.difference = difference;
    seen.element = element;
  }
  return seen;
}

void require_region(const Graph& graph, const Query& region) {
  if (region.regions.empty()) {
    throw Error(Failure::usage, "vacuous-query", "the query's bounds contradict each other, so its region is empty");
  }
  passes::require_same_order({.inputs = region.inputs}, graph);
  const std::size_t size = input_types(graph).size();
  for (const Region& part : region.regions) {
    if (part.box.size() == size) continue;
    throw Error(Failure::usage, "query-mismatch",
                fmt::format("the region has {} inputs, but the models have {}", part.box.size(), size));
  }
}

std::vector<Grid> input_grids(const Graph& graph) {
  return {std::from_range, input_types(graph) | std::views::transform([](ElementType type) { return Grid(type); })};
}

Box typed_box(const Region& region, std::span<const Grid> grids) {
  Box box;
  for (const auto& [range, grid] : std::views::zip(region.box, grids)) {
    const double nearest = grid.nearest(range.lower.rounded_up());
    const std::optional<Grid::Run> run = grid.inside(range);
    const bool takes_fractions = grid.nearest(0.5) == 0.5;
    if (!run && (!takes_fractions || std::abs(nearest) == grid.highest())) {
      throw Error(Failure::usage, "bad-region",
                  fmt::format("input {} has no value of its type from {} to {}", box.lower.size(),
                              range.lower.rounded_down(), range.upper.rounded_up()));
    }
    box.lower.push_back(run ? run->first : nearest);
    box.upper.push_back(run ? run->last : nearest);
  }
  return box;
}

Sampler::Sampler(const Graph& pair)
    : pair_(pair), evaluator_(pair, {.threads = 1}), grids_(input_grids(pair)), random_(grids_.size()) {}

double Sampler::run(std::vector<double> inputs) {
  for (auto [input, grid] : std::views::zip(inputs, grids_)) input = grid.nearest(input);
  const std::vector<double> outputs = flatten(evaluator_.run(to_tensors(pair_, inputs)));
  Observation seen = observation_of(std::move(inputs), outputs);
  const double difference = seen.difference;
  note(std::move(seen));
  return difference;
}

void Sampler::note(Observation observation) {
  if (!class_change_ && top_class(observation.first) != top_class(observation.second)) class_change_ = observation;
  if (!worst_ || observation.difference > worst_->difference) worst_ = std::move(observation);
}

void Sampler::explore(const Query& region, std::size_t runs, Seconds time_budget, const Deadline& deadline) {
  const Seconds end = deadline.elapsed() + time_budget;
  Box best_box;
  std::vector<double> best_point;
  double best = -1;
  for (std::size_t count = 0; count == 0 || (count < runs && deadline.elapsed() < end && !deadline.expired());
       ++count) {
    const bool fresh = count < tuning::sampling::first_fresh_runs || count % 2 == 0;
    // Extremes often lie on faces of the box, or in its corners, so some coordinates or nearly all are put there.
    const double overhang =
        count % tuning::sampling::corner_period == 2 ? tuning::sampling::corner_overhang : tuning::sampling::overhang;
    std::uniform_real_distribution share(-overhang, 1 + overhang);
    const bool reuse_box = !fresh || (count > 0 && region.regions.size() == 1);
    Box box = reuse_box ? best_box : typed_box(region.regions[random_() % region.regions.size()], grids_);
    std::vector<double> point = fresh ? box.lower : best_point;
    const double pull = fresh ? 1
                              : std::exp2(std::uniform_real_distribution(tuning::sampling::log2_move.least,
                                                                         tuning::sampling::log2_move.most)(random_));
    for (std::size_t i = 0; i < point.size(); ++i) {
      const double aim = std::lerp(box.lower[i], box.upper[i], std::clamp(share(random_), 0.0, 1.0));
      if (fresh || random_() % 2 == 0) {
        point[i] = std::clamp(std::lerp(point[i], aim, pull), box.lower[i], box.upper[i]);
      }
    }
    const double difference = run(point);
    if (difference <= best) continue;
    best = difference;
    best_point = std::move(point);
    best_box = std::move(box);
  }
}

}  // namespace nir::verifier
