#include "src/verify/tasks/compare/pair_objectives.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "src/verify/bounds/domain.hpp"
#include "src/verify/bounds/problem.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/reduce/differential.hpp"
#include "src/verify/tasks/compare/claims.hpp"

namespace nir::verifier {
namespace {

using Effort = MaximumLedger::Effort;
using Estimate = MaximumLedger::Estimate;
using TimeBudget = MaximumLedger::TimeBudget;

double largest_magnitude(const Box& box) {
  double largest = 0;
  for (const auto [lower, upper] : std::views::zip(box.lower, box.upper)) largest = std::max({largest, -lower, upper});
  return largest;
}

/// Proved ranges of the first half of a network's outputs less the second.
Box bound_difference(Network pair, const Box& inputs, const BoundsOptions& options) {
  const std::size_t size = pair.output_size() / 2;
  SparseMap difference{.columns = 2 * size};
  for (std::size_t i = 0; i < size; ++i) {
    difference.entries.push_back({.column = i, .weight = 1});
    difference.entries.push_back({.column = size + i, .weight = -1});
    difference.end_row();
  }
  pair.set_output(pair.add(size, {.terms = {{.source = pair.output(), .map = std::move(difference)}}}));
  return compute_bounds(pair, inputs, options).output;
}

/// The same through the differential relaxation, if there is one.
std::optional<Box> bound_differentially(const Network& pair, const Box& inputs, const BoundsOptions& options) {
  std::optional<Network> relaxed = relax_differentially(pair, inputs, options);
  if (!relaxed) return {};
  return bound_difference(*std::move(relaxed), inputs, options);
}

}  // namespace

bool halves_are_one(const Graph& pair) {
  const std::vector<ValueId> outputs = pair.output_values();
  const std::size_t half = outputs.size() / 2;
  return std::ranges::equal(std::span(outputs).first(half), std::span(outputs).last(half));
}

MaximumLedger::Objective zero_if_identical(const Graph& pair) {
  return {.bound = [&pair](const Box&, Effort) { return Estimate{.bound = halves_are_one(pair) ? 0 : infinity}; }};
}

PairObjectives::PairObjectives(const Graph& pair, const Network& network, const Query& region, const Deadline& deadline)
    : prepared_(pair, network),
      region_(region),
      deadline_(deadline),
      differences_{.lower = std::vector(network.output_size() / 2, -infinity),
                   .upper = std::vector(network.output_size() / 2, infinity)} {
  prepared_.check_lowering(region, deadline.token());
}

BoundsOptions PairObjectives::bounds_options() const {
  return {.threads = deadline_.rest().threads, .stop = deadline_.token()};
}

void PairObjectives::tighten_differences(Effort effort) {
  const std::size_t size = differences_.lower.size();
  Box hull{.lower = std::vector(size, infinity), .upper = std::vector(size, -infinity)};
  for (const Region& region : region_.regions) {
    if (deadline_.expired() && &region != region_.regions.data()) return;
    Box inputs;
    enclose(region, inputs);
    const std::optional<Box> box = effort == Effort::quick
                                       ? bound_differentially(prepared_.network(), inputs, bounds_options())
                                       : bound_difference(prepared_.network(), inputs, bounds_options());
    if (!box) return;
    widen(hull, *box);
  }
  for (std::size_t i = 0; i < size; ++i) {
    differences_.lower[i] = std::max(differences_.lower[i], hull.lower[i]);
    differences_.upper[i] = std::min(differences_.upper[i], hull.upper[i]);
  }
}

MaximumLedger::Objective PairObjectives::difference() {
  const auto bound = [this](const Box&, Effort effort) {
    tighten_differences(effort);
    return Estimate{.bound = largest_magnitude(differences_)};
  };
  const auto search = [this](const Box&, const Number& limit, TimeBudget time_budget) {
    return prepared_.verify(exceeding(region_, differences_, limit), deadline_.slice(time_budget));
  };
  return {.bound = bound, .search = search};
}

MaximumLedger::Objective PairObjectives::difference_by_boxes() const {
  std::vector<Box> cover;
  for (const Region& region : region_.regions) enclose(region, cover.emplace_back());
  const auto bound = [this](const Box& box, Effort) {
    const BoundsOptions options{.threads = 1, .stop = deadline_.token()};
    const double plain = largest_magnitude(bound_difference(prepared_.network(), box, options));
    const std::optional<Box> differential = bound_differentially(prepared_.network(), box, options);
    return Estimate{.bound = differential ? std::min(plain, largest_magnitude(*differential)) : plain};
  };
  return {.cover = std::move(cover), .bound = bound};
}

MaximumLedger::Objective PairObjectives::class_change() const {
  return {.search = [this](const Box&, const Number&, TimeBudget time_budget) {
    const Query query = changing_class(region_, compute_bounds(prepared_.network(), region_, bounds_options()).output);
    return prepared_.verify(query, deadline_.slice(time_budget));
  }};
}

}  // namespace nir::verifier
