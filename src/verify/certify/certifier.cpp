#include "src/verify/certify/certifier.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

constexpr std::size_t max_cuts = 32;

/// The cuts that narrow neurons, each at a cost that grows with the square of the number of inputs.
std::span<const Plane> latest_cuts(const Domain& domain) {
  const std::size_t inputs = domain.inputs.lower.size();
  constexpr std::size_t work_per_neuron = 1024;
  constexpr std::size_t most_used = 8;
  const std::size_t affordable = std::clamp<std::size_t>(work_per_neuron / ((inputs * inputs) + 1), 1, most_used);
  return domain.cuts.view().last(std::min(domain.cuts.view().size(), affordable));
}

bool clip_all(Box& box, std::span<const Plane> planes) {
  return std::ranges::all_of(planes, [&](const Plane& plane) { return clip(box, plane); });
}

/// Calls `action(first, count)` for consecutive runs that cover `total`.
void in_runs_of(std::size_t longest, std::size_t total, auto&& action) {
  for (std::size_t first = 0; first < total; first += longest) action(first, std::min(longest, total - first));
}

}  // namespace

InputSplit halve(const Box& box, std::size_t input) {
  const double middle = std::midpoint(box.lower[input], box.upper[input]);
  return {.input = input, .point = {.below = middle, .above = middle}};
}

Certifier::Certifier(const FusedNetwork& network, const Query& query, std::stop_token stop)
    : query_(&query),
      stop_(std::move(stop)),
      relaxation_(network),
      narrower_(relaxation_, stop_),
      relevance_(network, query) {}

bool Certifier::narrow_unstable(std::size_t stage, Domain& domain, PassObserver& observer, std::size_t threads) {
  const auto tell = [&observer, stage](const BackSubstitution& pass, std::span<const Neuron> neurons) {
    observer.narrowed(pass, stage, neurons);
  };
  const auto narrow = [&](std::span<const Neuron> neurons) {
    return narrower_.narrow(
        {.stage = stage, .neurons = neurons, .cuts = latest_cuts(domain), .threads = threads, .observer = tell},
        domain.neurons);
  };
  const std::span<const Neuron> unstable = relaxation_.find_unstable(stage, domain.neurons);
  return narrow(relevance_.needed(stage, unstable)) && narrow(relevance_.overgrown(stage, unstable, domain.neurons));
}

// A neuron that was stable in a larger box still is, so only the others are bounded again.
// Returns false if a range turns out to be empty.
bool Certifier::bound_neurons(Domain& domain, PassObserver& observer, std::size_t threads) {
  const FusedNetwork& network = relaxation_.network();
  const bool first_time = domain.neurons.lower.empty();
  if (first_time) Relaxation::reset(network, domain.neurons);
  relaxation_.set_inputs(domain.inputs);
  for (std::size_t stage = 1; stage < network.stages.size(); ++stage) {
    const auto neurons = first_time ? relaxation_.all(stage) : relaxation_.find_unstable(stage, domain.neurons);
    relaxation_.narrow_by_intervals(stage, neurons, domain.neurons);
    // Next to the input they are exact, and a pass adds only what cuts say.
    const bool intervals_suffice =
        stage == 1 && network.stages[1].terms.size() == 1 && network.input_size() > few_inputs;
    if (!intervals_suffice && !narrow_unstable(stage, domain, observer, threads)) return false;
    relaxation_.relax(stage, domain.neurons);
  }
  return true;
}

void Certifier::find_planes(const Domain& domain, PassObserver& observer) {
  open_.clear();
  constraints_.clear();
  plane_of_constraint_.clear();
  std::size_t plane_count = 0;
  for (const std::uint32_t index : domain.cases) {
    const Case& conjunction = query_->regions[domain.region].cases[index];
    open_.push_back({.index = index, .first_plane = plane_count, .constraint_count = conjunction.size()});
    for (std::size_t i = 0; i < conjunction.size(); ++i) {
      constraints_.push_back(&query_->constraints[conjunction[i]]);
      plane_of_constraint_.push_back(plane_count + i);
    }
    plane_count += open_.back().plane_count();
  }
  while (planes_.size() < plane_count) planes_.push_back({.weights = std::vector<double>(domain.inputs.lower.size())});

  in_runs_of(BackSubstitution::max_constraints, constraints_.size(), [&](std::size_t first, std::size_t count) {
    const auto places = std::span(plane_of_constraint_).subspan(first, count);
    std::array<Plane*, BackSubstitution::max_constraints> planes{};
    for (std::size_t lane = 0; lane < count; ++lane) {
      planes[lane] = &planes_[places[lane]];
      planes[lane]->offset = -infinity;
    }
    if (stop_.stop_requested()) return;
    narrower_.pass().imply(std::span(constraints_).subspan(first, count), planes);
    observer.implied(narrower_.pass(), places);
  });
}

bool Certifier::survives_mixture(const OpenCase& open, Box& box) {
  const auto own = std::span(planes_).subspan(open.first_plane, open.constraint_count);
  if (!clip_all(box, own)) return false;
  if (own.size() < 2) return true;
  Plane& mixture = planes_[open.first_plane + own.size()];
  mixer_.mix(own, box, mixture);
  return clip(box, mixture);
}

// One case's planes say nothing about another's counterexamples, so each clips a copy of the box.
void Certifier::keep_survivors(Domain& domain, auto&& survives) {
  domain.cases.clear();
  for (const OpenCase& open : open_) {
    case_box_ = domain.inputs;
    if (!survives(open, case_box_)) continue;
    if (domain.cases.empty()) {
      std::swap(hull_, case_box_);
    } else {
      widen(hull_, case_box_);
    }
    domain.cases.push_back(open.index);
  }
  if (!domain.proved()) std::swap(domain.inputs, hull_);
}

void Certifier::examine(Domain& domain, PassObserver& observer, std::size_t threads) {
  if (!bound_neurons(domain, observer, threads)) {
    domain.cases.clear();
    return;
  }
  find_planes(domain, observer);
  keep_survivors(domain, [&](const OpenCase& open, Box& box) { return survives_mixture(open, box); });
  std::erase_if(open_, [&](const OpenCase& open) { return !std::ranges::binary_search(domain.cases, open.index); });
}

// Cuts that still matter are never dropped: outside them the neurons' ranges, and so all later planes, are arbitrary,
// and only the cuts can close that part of the box.
void Certifier::update_cuts(Domain& domain) const {
  if (domain.cases.size() != 1 || domain.inputs.lower.size() > few_inputs) return;
  domain.cuts.keep_if([&](const Plane& cut) { return cut.excludes_part_of(domain.inputs); });
  if (!clip_all(domain.inputs, domain.cuts.view())) {
    domain.cases.clear();
    return;
  }
  for (const Plane& plane : planes(*std::ranges::find(open_, domain.cases.front(), &OpenCase::index))) {
    if (domain.cuts.view().size() < max_cuts && plane.excludes_part_of(domain.inputs)) domain.cuts.add(plane);
  }
}

void Certifier::split(Domain& domain, const InputSplit& where, Domain& upper_half) {
  std::erase_if(open_, [&](const OpenCase& open) { return !std::ranges::binary_search(domain.cases, open.index); });
  upper_half.splits = domain.splits;
  upper_half.region = domain.region;
  upper_half.inputs = domain.inputs;
  upper_half.neurons = domain.neurons;
  upper_half.cuts.clear();
  for (const Plane& cut : domain.cuts.view()) upper_half.cuts.add(cut);
  domain.inputs.upper[where.input] = where.point.below;
  upper_half.inputs.lower[where.input] = where.point.above;
  for (Domain* half : {&domain, &upper_half}) {
    keep_survivors(*half, [&](const OpenCase& open, Box& box) { return clip_all(box, planes(open)); });
    update_cuts(*half);
  }
}

}  // namespace nir::verifier
