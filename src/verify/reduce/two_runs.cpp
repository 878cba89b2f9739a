#include "src/verify/reduce/two_runs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <numeric>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

#include <nir/lower.hpp>

#include "src/verify/reduce/equal_outputs.hpp"
#include "src/verify/reduce/restate.hpp"
#include "src/verify/reduce/slope_claims.hpp"
#include "src/verify/reduce/subgraph.hpp"
#include "src/verify/resources/deadline.hpp"
#include "src/verify/resources/threads.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

bool is_difference(const Constraint& constraint) {
  return constraint.outputs.empty() && constraint.inputs.size() == 2 &&
         constraint.inputs[0].coefficient == -constraint.inputs[1].coefficient;
}

bool has_two_copies(const Query& query) {
  return query.networks.size() == 2 && query.networks.back().equal_to &&
         std::ranges::is_sorted(query.inputs, {}, &QueryTensor::network) &&
         std::ranges::is_sorted(query.outputs, {}, &QueryTensor::network);
}

/// The inputs of two copies of one model, or else those whose difference every case bounds. Each is in one at most.
std::vector<IndexPair> find_pairs(const Query& query) {
  std::vector<IndexPair> pairs;
  if (has_two_copies(query)) {
    const auto half = static_cast<std::uint32_t>(query.input_size() / 2);
    for (std::uint32_t input = 0; input < half; ++input) pairs.emplace_back(input, half + input);
    return pairs;
  }
  std::set<std::uint32_t> used;
  for (const Constraint* constraint : constraints_of_every_case(query)) {
    if (!is_difference(*constraint)) continue;
    const IndexPair pair(constraint->inputs[0].index, constraint->inputs[1].index);
    if (used.contains(pair.first) || used.contains(pair.second)) continue;
    used.insert({pair.first, pair.second});
    pairs.push_back(pair);
  }
  return pairs;
}

/// With all the inputs, but only the outputs of the second copy.
std::optional<Network> second_run_alone(const Query& query, const Graph& graph) {
  if (!has_two_copies(query) || graph.outputs().size() != query.outputs.size()) return std::nullopt;
  const auto count = static_cast<std::size_t>(std::ranges::count(query.outputs, 1, &QueryTensor::network));
  return lower(subgraph(graph, graph.inputs(), std::span(graph.outputs()).last(count)));
}

std::vector<InputPair> changes_in(const Query& query, const Region& region, const Case& conjunction,
                                  std::span<const IndexPair> pairs) {
  std::map<IndexPair, Interval> changes;
  for (const auto& [first, second] : pairs) {
    changes[{first, second}] = {.lower = (region.box[second].lower - region.box[first].upper).rounded_down(),
                                .upper = (region.box[second].upper - region.box[first].lower).rounded_up()};
  }
  for (const std::uint32_t index : conjunction) {
    const Constraint& constraint = query.constraints[index];
    const auto found = is_difference(constraint)
                           ? changes.find({constraint.inputs[0].index, constraint.inputs[1].index})
                           : changes.end();
    if (found == changes.end()) continue;
    const Number& coefficient = constraint.inputs[1].coefficient;
    const Number end = constraint.bound / coefficient;
    if (coefficient.sign() > 0) found->second.upper = std::min(found->second.upper, end.rounded_up());
    if (coefficient.sign() < 0) found->second.lower = std::max(found->second.lower, end.rounded_down());
  }
  std::vector<InputPair> found;
  for (const auto& [pair, change] : changes) {
    found.push_back({.first = pair.first, .second = pair.second, .change = change});
  }
  return found;
}

/// Branch and bound over the inputs, until a claim holds in every box or fails at a point. The network may lack the
/// first outputs, if the second run's inputs do not reach them.
class ClaimSearch {
 public:
  ClaimSearch(const Network& network, const FusedNetwork& fused, const SlopeClaim& claim, const Deadline& deadline)
      : network_(network), fused_(fused), claim_(claim), deadline_(deadline) {
    for (const std::vector<Interval>& weights : claim.functions()) {
      functions_.emplace_back(std::from_range, std::span(weights).last(network.output_size()));
    }
  }

  bool prove(const Box& box) {
    open_.push_back({.inputs = box});
    const VerifyOptions options = deadline_.rest();
    run_on_threads(thread_count(options.threads, Sweep::bytes_per_thread(fused_), options.memory), [this](std::size_t) {
      try {
        work();
      } catch (...) {
        fail();
        throw;
      }
    });
    return !has_failed_;
  }

  std::vector<double> point;    ///< At which the claim fails, if one was found.
  std::vector<double> changes;  ///< And along which.

 private:
  void fail() {
    const std::scoped_lock lock(mutex_);
    has_failed_ = true;
    changed_.notify_all();
  }

  /// Returns the halves that are still to be proved.
  std::vector<Domain> work_on(Domain domain, GradientBounder& bounder) {
    bounder.set_domain(domain);
    std::optional<std::size_t> loosest;
    const auto holds = [&](const GradientBounder::Gradients& gradients, bool /*is_last*/) {
      if (claim_.holds(gradients)) return true;
      if (!loosest) loosest = bounder.loosest_input(domain.inputs);
      return false;
    };
    if (bounder.in_every_phase(functions_, 2 * tuning::derivatives::most_phases, holds)) return {};
    const std::size_t input = *loosest;
    const std::vector<double> centre = centre_of(domain.inputs);
    bounder.set_point(centre);
    const GradientBounder::Gradients at_centre = bounder.gradients(functions_);
    const double width = domain.inputs.upper[input] - domain.inputs.lower[input];
    if (!claim_.holds(at_centre) || deadline_.expired() || !(width > 0x1p-30 * (std::abs(centre[input]) + 1e-20))) {
      fail();
      const std::scoped_lock lock(mutex_);
      if (point.empty() && !claim_.holds(at_centre)) {
        std::tie(point, changes) = std::pair(centre, claim_.worst_changes(at_centre));
      }
      return {};
    }
    std::vector<Domain> halves(2, domain);
    halves[0].inputs.upper[input] = halves[1].inputs.lower[input] = centre[input];
    return halves;
  }

  // The oldest box is the largest. Taking it now and then finds a failure sooner than depth first would.
  void work() {
    GradientBounder bounder(network_, fused_, {});
    std::unique_lock lock(mutex_);
    for (;;) {
      changed_.wait(lock, [&] { return has_failed_ || !open_.empty() || busy_ == 0; });
      if (has_failed_ || open_.empty()) return;
      const bool takes_oldest = open_.size() < tuning::derivatives::most_boxes_breadth_first;
      Domain domain = std::move(takes_oldest ? open_.front() : open_.back());
      takes_oldest ? open_.pop_front() : open_.pop_back();
      ++busy_;
      lock.unlock();
      std::vector<Domain> halves = work_on(std::move(domain), bounder);
      lock.lock();
      --busy_;
      open_.append_range(halves | std::views::as_rvalue);
      changed_.notify_all();
    }
  }

  const Network& network_;
  const FusedNetwork& fused_;
  const SlopeClaim& claim_;
  const Deadline& deadline_;
  std::vector<std::vector<Interval>> functions_;
  std::mutex mutex_;  // Guards all below, and the point.
  std::condition_variable changed_;
  std::deque<Domain> open_;
  std::size_t busy_ = 0;
  bool has_failed_ = false;
};

class Refuter {
 public:
  Refuter(const Query& query, const Network& network, std::vector<std::uint32_t> classes, const VerifyOptions& options)
      : query_(query),
        network_(network),
        fused_(fuse_for_gradients(network)),
        classes_(std::move(classes)),
        deadline_(options) {}

  /// A change of either sign may need a constraint of its own, as when it is compared with an `abs`.
  bool refutes(std::size_t region, const Case& conjunction, std::vector<InputPair> pairs, int splits_left) {
    std::size_t claims = 0;
    for (const std::uint32_t index : conjunction) {
      const std::optional<SlopeClaim> claim = SlopeClaim::against(query_, query_.constraints[index], pairs, classes_);
      if (claim && proves(*claim, region, pairs)) return true;
      claims += claim ? 1 : 0;
    }
    const auto open = std::ranges::find_if(
        pairs, [](const InputPair& pair) { return pair.change.lower < 0 && pair.change.upper > 0; });
    if (claims < 2 || splits_left == 0 || open == pairs.end()) return false;
    const Interval whole = open->change;
    return std::ranges::all_of(std::array{Interval{whole.lower, 0}, Interval{0, whole.upper}}, [&](Interval half) {
      open->change = half;
      return refutes(region, conjunction, pairs, splits_left - 1);
    });
  }

  std::vector<Candidate> candidates;

 private:
  // The second run's inputs go from the first's to their own.
  bool proves(const SlopeClaim& claim, std::size_t region, std::span<const InputPair> pairs) {
    if (deadline_.expired()) return false;
    Box box;
    enclose(query_.regions[region], box);
    for (const InputPair& pair : pairs) {
      box.lower[pair.second] = std::min(box.lower[pair.second], box.lower[pair.first]);
      box.upper[pair.second] = std::max(box.upper[pair.second], box.upper[pair.first]);
    }
    ClaimSearch search(network_, fused_, claim, deadline_);
    if (search.prove(box)) return true;
    for (int halvings = 0; !search.point.empty() && halvings < 20; ++halvings) {
      const double length = std::ldexp(1.0, -halvings);
      Candidate& candidate = candidates.emplace_back(Candidate{.region = region, .inputs = search.point});
      for (const auto& [pair, whole] : std::views::zip(pairs, search.changes)) {
        const double change = std::min(std::max(length * whole, pair.change.lower), pair.change.upper);
        candidate.inputs[pair.first] = search.point[pair.second] - (change / 2);
        candidate.inputs[pair.second] = search.point[pair.second] + (change / 2);
      }
    }
    return false;
  }

  const Query& query_;
  const Network& network_;
  FusedNetwork fused_;
  std::vector<std::uint32_t> classes_;
  Deadline deadline_;
};

}  // namespace

bool pairs_inputs(const Query& query) { return !query.regions.empty() && !find_pairs(query).empty(); }

std::vector<Candidate> drop_cases_refuted_by_slopes(Query& query, const Graph& graph, const Network& network,
                                                    const VerifyOptions& options) {
  const std::vector<IndexPair> pairs = find_pairs(query);
  std::vector<std::uint32_t> classes = equal_outputs(graph, pairs);
  if (std::set(std::from_range, classes).size() == classes.size()) return {};
  VerifyOptions own = options;
  own.timeout = options.timeout ? *options.timeout / 2 : Seconds(tuning::derivatives::seconds_without_timeout);
  const std::optional<Network> second = second_run_alone(query, graph);
  Refuter refuter(query, second ? *second : network, std::move(classes), own);
  std::vector<Region> left;
  for (std::size_t index = 0; index < query.regions.size(); ++index) {
    const Region& region = query.regions[index];
    Region kept = region;
    std::erase_if(kept.cases, [&](const Case& conjunction) {
      return refuter.refutes(index, conjunction, changes_in(query, region, conjunction, pairs),
                             tuning::derivatives::most_signs);
    });
    if (!kept.cases.empty()) left.push_back(std::move(kept));
  }
  query.regions = std::move(left);
  return std::move(refuter.candidates);
}

}  // namespace nir::verifier
