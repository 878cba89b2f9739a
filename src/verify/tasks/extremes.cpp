#include "src/verify/tasks/extremes.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "src/verify/attack/attack.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/deadline.hpp"
#include "src/verify/resources/threads.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/search/minimiser.hpp"

namespace nir::verifier {
namespace {

/// A lemma bounds a pre-activation, so the outputs must be some.
Network with_linear_output(Network network) {
  const std::size_t size = network.output_size();
  network.set_output(network.add(size, {.terms = {{network.output(), SparseMap::identity(size)}}}));
  return network;
}

/// Case `2 k` is that output `k` is low, and the next that it is high.
Query about_ends(const Query& query, std::size_t outputs) {
  Query ends{.regions = query.regions, .ball = query.ball};
  std::vector<Case> cases;
  for (std::uint32_t end = 0; end < 2 * outputs; ++end) {
    ends.constraints.push_back({.outputs = {{.index = end / 2, .coefficient = Number(end % 2 == 0 ? 1.0 : -1.0)}}});
    cases.push_back({end});
  }
  for (Region& region : ends.regions) region.cases = cases;
  return ends;
}

class Extremes {
 public:
  Extremes(const Network& network, const Runnable& model, const Query& query, const BoundsOptions& options,
           Bounds& bounds)
      : deadline_({.timeout = options.timeout, .threads = options.threads, .stop = options.stop}),
        network_(with_linear_output(network)),
        fused_(fuse(network_)),
        query_(about_ends(query, network.output_size())),
        problem_{.query = query_, .network = network_, .fused = fused_, .input_types = model.input_types},
        model_(model),
        bounds_(bounds),
        ends_(2 * network.output_size()) {}

  void run() {
    for (std::size_t end = 0; end < ends_.size(); ++end) {
      ends_[end].proved = end % 2 == 0 ? bounds_.output.lower[end / 2] : -bounds_.output.upper[end / 2];
    }
    attack();
    if (fused_.finite && !fused_.has_opaque_layer()) {
      // What the easy ends leave of their time goes to the others, if that is more than they have had.
      for (Seconds had{-1}; !deadline_.expired();) {
        std::vector<std::uint32_t> open;
        for (std::uint32_t end = 0; end < ends_.size(); ++end) {
          if (!ends_[end].is_finished) open.push_back(end);
        }
        const Seconds before = std::exchange(had, share_of_time(open.size()).value_or(Seconds::zero()));
        if (open.empty() || had <= 2 * before) break;
        minimise(open);
      }
    }
    report();
  }

 private:
  std::size_t threads() const {
    return thread_count(deadline_.rest().threads, 2 * Sweep::bytes_per_thread(fused_), default_memory() / 2);
  }

  std::optional<Seconds> share_of_time(std::size_t ends_left) const {
    const auto turns = static_cast<double>(std::max(1UZ, (ends_left + threads() - 1) / threads()));
    return deadline_.rest().timeout.transform([&](Seconds left) { return left / turns; });
  }

  void attack() {
    const Deadline own(deadline_.slice(deadline_.rest().timeout.transform([](Seconds left) { return left / 4; })));
    Query unreachable = query_;
    for (std::size_t end = 0; end < ends_.size(); ++end) {
      unreachable.constraints[end].bound = Number(std::max(ends_[end].proved, -1e6));
    }
    Attack attack({.query = unreachable, .network = network_, .fused = fused_, .input_types = model_.input_types}, 0,
                  own.token());
    Box box;
    for (std::size_t made = 0; made < tuning::extremes::restarts * ends_.size() && (made == 0 || !own.expired());) {
      for (; !attack.full(); ++made) {
        const std::size_t region = made / ends_.size() % query_.regions.size();
        enclose(query_.regions[region], box);
        attack.add_random_start(
            {.region = region, .case_index = static_cast<std::uint32_t>(made % ends_.size()), .box = &box});
      }
      attack.run(tuning::attack::steps);
      for (std::size_t start = 0; start < attack.outcomes().size(); ++start) {
        const Attack::Outcome& outcome = attack.outcomes()[start];
        const double value = outcome.violation + unreachable.constraints[outcome.case_index].bound.rounded_down();
        End& end = ends_[outcome.case_index];
        if (end.best.inputs.empty() || value < end.value) end.offer(problem_, attack.best_point(start));
      }
    }
  }

  void minimise(std::span<const std::uint32_t> open) {
    std::vector<std::optional<Minimiser>> minimisers(threads());
    share_among_threads(open.size(), minimisers.size(), [&](std::size_t job, std::size_t thread) {
      if (deadline_.expired()) return;
      if (!minimisers[thread]) {
        minimisers[thread].emplace(
            problem_, default_memory() / tuning::memory::open_domains_divisor / minimisers.size(), deadline_.token());
      }
      minimisers[thread]->run(open[job], ends_[open[job]], Deadline(deadline_.slice(share_of_time(open.size() - job))));
    });
  }

  void report() {
    const Query anywhere = [&] {
      Query all{.regions = query_.regions, .ball = query_.ball};
      for (Region& region : all.regions) region.cases = {Case()};
      return all;
    }();
    bounds_.least.resize(ends_.size() / 2);
    bounds_.greatest.resize(ends_.size() / 2);
    for (const auto& [index, end] : std::views::enumerate(ends_)) {
      const bool is_lower = index % 2 == 0;
      (is_lower ? bounds_.output.lower : bounds_.output.upper)[index / 2] = is_lower ? end.proved : -end.proved;
      const std::optional<Witness> run =
          end.best.inputs.empty() ? std::nullopt : replay_any_case(anywhere, network_, model_, end.best);
      if (!run || std::isnan(run->outputs[index / 2])) continue;
      (is_lower ? bounds_.least : bounds_.greatest)[index / 2] = {.value = run->outputs[index / 2],
                                                                  .inputs = run->inputs};
    }
  }

  Deadline deadline_;
  Network network_;
  FusedNetwork fused_;
  Query query_;
  Problem problem_;
  const Runnable& model_;
  Bounds& bounds_;
  std::vector<End> ends_;
};

}  // namespace

void close_in_on_extremes(const Network& network, const Runnable& model, const Query& query,
                          const BoundsOptions& options, Bounds& bounds) {
  if (network.output_size() > 0) Extremes(network, model, query, options, bounds).run();
}

}  // namespace nir::verifier
