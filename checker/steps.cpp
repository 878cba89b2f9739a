#include "checker/steps.hpp"

#include <array>
#include <ranges>

#include <fmt/format.h>

namespace nir::recheck {
namespace {

using Method = BackwardPass::Method;

constexpr std::size_t most_cuts = 64;

}  // namespace

// If IBP leaves some neuron no value, the domain has no counterexample.
bool Steps::update(Domain& domain, std::size_t layer) {
  if (!intervals_.update(domain, layer)) domain.cases.clear();
  return !domain.cases.empty();
}

void Steps::prove(const Domain& domain, Method method, std::span<const Claim> claims, std::size_t cuts) {
  const auto fill = [&](BackwardPass& pass, std::size_t lane, std::size_t index) {
    pass.add_objective(lane, claims[index].neuron, claims[index].sign);
  };
  const auto use = [&](const BackwardPass& pass, std::size_t first, std::size_t end) {
    const BackwardPass::Lanes found = pass.minimum(std::span(domain.cuts).last(cuts));
    for (std::size_t index = first; index < end; ++index) {
      const auto [neuron, sign, bound] = claims[index];
      if (found[index - first] >= bound) continue;
      throw Invalid(position_, fmt::format("neuron {} is claimed to be at {} {}, but {} gives {}", neuron,
                                           sign > 0 ? "least" : "most", sign * bound,
                                           method == Method::ibp ? "IBP" : "CROWN", sign * found[index - first]));
    }
  };
  passes_.run(domain, intervals_, method, claims.size(), fill, use);
}

void Steps::bounds(Domain& domain) {
  const std::size_t at = reader_.index(model_.layers.size(), "a layer");
  if (at == 0) throw Invalid(position_, "the inputs have no pre-activations");
  const Layer& layer = model_.layers[at];
  const std::size_t cuts = reader_.index(domain.cuts.size() + 1, "the number of cuts");
  if (!update(domain, at)) return;

  std::vector<Claim> all;
  std::array<std::vector<Claim>, 2> unproved;  // By IBP, and by CROWN.
  std::size_t next = layer.first;
  for (std::uint64_t left = reader_.natural(); left > 0; --left) {
    const std::size_t entry = reader_.index(9 * (layer.end() - next), "an entry of a layer's bounds");
    const std::size_t neuron = next + (entry / 9);
    next = neuron + 1;
    for (const auto& [sign, how] : {std::pair(1.0, entry % 3), std::pair(-1.0, entry / 3 % 3)}) {
      if (how == 0) continue;
      all.push_back({.neuron = neuron, .sign = sign, .bound = reader_.real()});
      const Range z = intervals_.z[neuron];
      if (!((sign > 0 ? z.lower : -z.upper) >= all.back().bound)) unproved[how - 1].push_back(all.back());
    }
  }
  prove(domain, Method::ibp, unproved[0], 0);
  prove(domain, Method::crown, unproved[1], cuts);

  for (const auto& [neuron, sign, bound] : all) {
    domain.z[neuron] = domain.z[neuron].meet(sign > 0 ? Range{.lower = bound} : Range{.upper = -bound});
    if (domain.z[neuron].is_empty()) domain.cases.clear();
  }
  intervals_.outdate(at);
}

void Steps::slopes() {
  const std::size_t at = reader_.index(model_.layers.size(), "a layer");
  const Layer& layer = model_.layers[at];
  if (layer.kind != Kind::curve) throw Invalid(position_, "a layer that is no curve is given slopes");
  for (std::size_t neuron = layer.first; neuron < layer.end(); ++neuron) {
    for (double& slope : intervals_.lines[neuron].slopes) slope = reader_.real();
  }
  intervals_.outdate(at);
}

// A counterexample to a case has `terms - bound <= 0` for each of its constraints, and so has any lower bound on that.
void Steps::imply(Domain& domain) {
  if (!update(domain, model_.layers.size())) return;
  std::vector<std::pair<const Constraint*, LinearBound*>> wanted;
  for (OpenCase& open : domain.cases) {
    const Case& conjunction = domain.region->cases[open.index];
    open.bounds.resize(conjunction.size());
    for (const auto& [index, bound] : std::views::zip(conjunction, open.bounds)) {
      wanted.emplace_back(&model_.query.constraints[index], &bound);
    }
  }
  const auto fill = [&](BackwardPass& pass, std::size_t lane, std::size_t index) {
    pass.add_constraint(lane, *wanted[index].first, 1);
  };
  const auto use = [&](const BackwardPass& pass, std::size_t first, std::size_t end) {
    for (std::size_t index = first; index < end; ++index) *wanted[index].second = pass.linear_bound(index - first);
  };
  passes_.run(domain, intervals_, Method::crown, wanted.size(), fill, use);
}

// The case may be closed already, since the checker's bounds are a little tighter than the search's.
void Steps::combine_bounds(Domain& domain) {
  const std::size_t index = reader_.index(domain.region->cases.size(), "a case");
  std::vector<double> weights(domain.region->cases[index].size());
  for (double& weight : weights) weight = reader_.real();
  const auto open = std::ranges::lower_bound(domain.cases, index, {}, &OpenCase::index);
  if (open == domain.cases.end() || open->index != index || open->bounds.empty()) return;
  open->bounds.resize(weights.size());
  open->bounds.push_back(combine(open->bounds, weights, domain.box));
}

void Steps::cuts(Domain& domain) {
  if (domain.cases.size() != 1) throw Invalid(position_, "a case's linear bounds become cuts while another is open");
  const std::vector<LinearBound>& own = domain.cases.front().bounds;
  const std::size_t old = domain.cuts.size();
  std::vector<LinearBound> kept(reader_.index(most_cuts + 1, "the number of cuts"));
  for (LinearBound& cut : kept) {
    const std::size_t position = reader_.index(old + own.size(), "a cut");
    cut = position < old ? domain.cuts[position] : own[position - old];
  }
  domain.clip(Domain::By::cuts);
  domain.cuts = std::move(kept);
  intervals_.outdate(0);
}

void Steps::take_step(Step step, Domain& domain) {
  switch (step) {
    case Step::bounds:
      bounds(domain);
      break;
    case Step::slopes:
      slopes();
      break;
    case Step::imply:
      imply(domain);
      break;
    case Step::combine:
      combine_bounds(domain);
      break;
    case Step::clip:
      domain.clip(Domain::By::own_bounds);
      intervals_.outdate(0);
      break;
    case Step::cuts:
      cuts(domain);
      break;
    case Step::lemma:
      if (update(domain, model_.layers.size())) lemmas_.read(reader_, domain);
      break;
    case Step::update:
      break;
    default:
      reader_.reject("a step is of no known kind");
  }
}

bool Steps::take(Domain& domain, std::uint64_t end) {
  intervals_.outdate(0);
  std::ranges::fill(intervals_.lines, Intervals::Lines{});
  while (!domain.cases.empty() && reader_.position() < end) {
    position_ = reader_.position();
    const auto step = static_cast<Step>(std::min<std::uint64_t>(reader_.natural(), UINT8_MAX));
    if (step != Step::lemma && lemmas_.finish(domain)) intervals_.outdate(0);
    if (domain.cases.empty()) break;
    if (step == Step::split) return true;
    take_step(step, domain);
  }
  lemmas_.finish(domain);
  return false;
}

}  // namespace nir::recheck
