#include "src/verify/search/minimiser.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <ranges>
#include <utility>

#include "src/verify/network/traversal.hpp"
#include "src/verify/optimizer/alpha_crown.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/search/best_first.hpp"

namespace nir::verifier {
namespace {

/// A sum that is not above the true one.
double sum_below(double left, double right) { return std::nextafter(left + right, -infinity); }

bool is_wide(const Box& box, std::size_t input) {
  if (box.lower.empty()) return false;
  return box.upper[input] - box.lower[input] > (0x1p-24 * std::max(-box.lower[input], box.upper[input])) + 0x1p-60;
}

struct Part {
  double bound = -infinity;
  Domain domain;
};

}  // namespace

void End::offer(const Problem& problem, Candidate candidate) {
  const Region& region = problem.query.regions[candidate.region];
  for (std::size_t i = 0; i < candidate.inputs.size(); ++i) {
    if (!problem.is_integer(i)) continue;
    candidate.inputs[i] =
        std::max(std::min(std::round(candidate.inputs[i]), std::floor(region.box[i].upper.rounded_up())),
                 std::ceil(region.box[i].lower.rounded_down()));
  }
  const Term& term = problem.query.constraints[candidate.case_index].outputs.front();
  const double own = term.coefficient.rounded_down() * outputs_at(problem.network, candidate.inputs)[term.index];
  if (!(own < value) || !std::isfinite(own) ||
      (problem.query.ball && !problem.query.ball->contains(candidate.inputs))) {
    return;
  }
  value = own;
  best = std::move(candidate);
}

double End::threshold() const {
  const double finite = std::min(value, 1e300);
  return finite - (tuning::extremes::gap * std::max(1.0, std::abs(finite) / 10));
}

Minimiser::Minimiser(const Problem& problem, std::size_t memory, std::stop_token stop)
    : query_(problem.query),
      problem_{.query = query_, .network = problem.network, .fused = problem.fused, .input_types = problem.input_types},
      ball_(rounded_ball(query_, problem.network.input_size())),
      memory_(memory),
      stop_(std::move(stop)),
      propagator_(problem.fused, query_, stop_),
      bounder_(stop_) {}

void Minimiser::run(std::uint32_t index, End& end, const Deadline& deadline) {
  double least = infinity;
  for (const auto& [position, region] : std::views::enumerate(query_.regions)) {
    Domain root{.region = static_cast<std::size_t>(position), .cases = {index}, .ball = ball_};
    enclose(region, root.inputs);
    const auto free_inputs =
        std::ranges::count_if(region.box, [](const InputRange& range) { return range.lower != range.upper; });
    const auto regions_left = static_cast<double>(std::ssize(query_.regions) - position);
    const Deadline own(
        deadline.slice(deadline.rest().timeout.transform([&](Seconds left) { return left / regions_left; })));
    const bool has_few = std::cmp_less_equal(free_inputs, tuning::schedule::most_inputs_to_split);
    const double left_open =
        has_few ? split_inputs(std::move(root), end, own) : split_neurons(std::move(root), end, own);
    least = std::min(least, left_open);
  }
  end.proved = std::max(end.proved, std::min(least, end.threshold()));
  end.is_finished = !deadline.expired() || end.proved >= end.threshold();
}

void Minimiser::offer_corner(const Domain& domain, const LinearBound& linear_bound, End& end) {
  Candidate corner{.region = domain.region, .case_index = domain.cases.front(), .inputs = domain.inputs.lower};
  for (auto [input, weight, upper] : std::views::zip(corner.inputs, linear_bound.weights, domain.inputs.upper)) {
    if (weight < 0) input = upper;
  }
  if (ball_) {
    BallMinimiser in_ball;
    in_ball.set(*ball_, domain.inputs);
    in_ball.lowest_inner_point(linear_bound.weights, corner.inputs);
  }
  end.offer(problem_, std::move(corner));
}

std::vector<Domain> Minimiser::halves_of(Domain domain, std::size_t input) {
  const double middle = std::midpoint(domain.inputs.lower[input], domain.inputs.upper[input]);
  std::array halves{domain, std::move(domain)};
  halves[0].inputs.upper[input] = problem_.is_integer(input) ? std::floor(middle) : middle;
  halves[1].inputs.lower[input] = problem_.is_integer(input) ? std::floor(middle) + 1 : middle;
  std::vector<Domain> open;
  for (Domain& half : halves) {
    if (half.inputs.lower[input] > half.inputs.upper[input]) continue;
    propagator_.clip_part(half);
    if (!half.proved()) open.push_back(std::move(half));
  }
  return open;
}

double Minimiser::split_inputs(Domain root, End& end, const Deadline& deadline) {
  Number& bound = query_.constraints[root.cases.front()].bound;
  const std::size_t bytes =
      4 * sizeof(double) * (problem_.fused.neuron_count + (tuning::crown::most_cuts * root.inputs.lower.size()));
  const std::size_t room = memory_ / std::max(bytes, 1UZ);
  BestFirst<Part> parts;
  parts.push({.bound = end.proved, .domain = std::move(root)}, true);
  double set_aside = infinity;
  while (parts.size() > 0 && !deadline.expired()) {
    Part part = parts.pop();
    const double threshold = end.threshold();
    if (part.bound > threshold) continue;
    bound = Number(threshold);
    Domain& domain = part.domain;
    chooser_.begin(domain);
    propagator_.propagate(domain, chooser_);
    if (domain.proved()) continue;
    const Propagator::OpenCase& open = propagator_.open_cases().front();
    part.bound = std::max(part.bound, sum_below(threshold, propagator_.least_value(open, domain, domain.inputs)));
    offer_corner(domain, propagator_.linear_bounds(open).front(), end);
    const std::size_t input = chooser_.choose(query_);
    // Noise does not shrink with the box, so what it leaves open is not worth more splits.
    const bool is_noise = propagator_.linear_bounds(open).front().tolerance > threshold - part.bound;
    if (is_noise || !is_wide(domain.inputs, input)) {
      set_aside = std::min(set_aside, part.bound);
      continue;
    }
    for (Domain& half : halves_of(std::move(domain), input)) {
      parts.push({.bound = part.bound, .domain = std::move(half)}, parts.size() < room);
    }
  }
  return std::min(set_aside, parts.lowest_bound());
}

double Minimiser::split_neurons(Domain root, End& end, const Deadline& deadline) {
  const Candidate nowhere{.region = root.region, .case_index = root.cases.front()};
  const Term& term = query_.constraints[nowhere.case_index].outputs.front();
  Subproblem whole(problem_, std::move(root));
  ParallelAlphaCrown optimiser(1, deadline.token(), memory_);
  whole.tighten({.by_crown = Sweep::every_unstable, .stop = stop_});
  whole.tighten({.by_lemmas =
                     [&](const auto& snapshot, std::size_t layer, std::span<const Neuron> unstable) {
                       return optimiser.prove(snapshot, layer, {std::from_range, unstable},
                                              {.settings = tuning::optimizer::for_first_tightening});
                     },
                 .stop = stop_});
  if (!is_defined(problem_.fused, whole.domain().pre_activations)) return -infinity;
  const Lemma::Goal goal{.objective = {{.id = static_cast<NeuronId>(problem_.fused.output().offset + term.index),
                                        .negated = term.coefficient.sign() < 0}}};
  std::optional<LemmaSet> set = start_lemmas(whole.snapshot(), {&goal, 1}, memory_, stop_);
  if (!set) return -infinity;
  const auto bound_of = [](const dual::Branch& branch) { return branch.leaf->bound(); };
  std::vector<dual::Branch> heap = std::move(set->roots);
  const std::size_t bytes = 2 * heap.front().bytes();
  for (std::vector<dual::Branch> batch; !heap.empty() && heap.size() * bytes < memory_ && !deadline.expired();
       batch.clear()) {
    for (; !heap.empty() && batch.size() < dual::block_lanes; heap.pop_back()) {
      std::ranges::pop_heap(heap, std::greater(), bound_of);
      batch.push_back(std::move(heap.back()));
    }
    dual::OptimizerSettings settings =
        batch.front().splits.empty() ? tuning::optimizer::for_root : tuning::optimizer::for_later_tightening;
    settings.enough = static_cast<float>(std::min(end.threshold(), 1e30));
    bounder_.bound(set->subnetwork, batch, {.settings = settings, .first_layer = FirstLayer::hull});
    Candidate lowest = nowhere;
    lowest.inputs = bounder_.solver().lowest_point(0);
    end.offer(problem_, std::move(lowest));
    std::array<bool, dual::block_lanes> is_open{};
    for (const auto& [open, branch] : std::views::zip(is_open, batch)) open = bound_of(branch) < end.threshold();
    const dual::NeuronSplits splits =
        bounder_.choose_splits(set->subnetwork, batch, std::span(is_open).first(batch.size()));
    for (auto [branch, split] : std::views::zip(batch, splits)) {
      if (!split) {
        branch.leaf->hand_in();
        continue;
      }
      heap.push_back(halve(branch, set->subnetwork, *split));
      std::ranges::push_heap(heap, std::greater(), bound_of);
      heap.push_back(std::move(branch));
      std::ranges::push_heap(heap, std::greater(), bound_of);
    }
  }
  for (const dual::Branch& branch : heap) branch.leaf->hand_in();
  return set->lemmas.front()->bound();
}

}  // namespace nir::verifier
