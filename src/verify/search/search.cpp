#include "src/verify/search/search.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ranges>
#include <span>
#include <thread>
#include <vector>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>

#include "src/verify/network/traversal.hpp"
#include "src/verify/resources/threads.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/search/coordinator.hpp"
#include "src/verify/search/worker.hpp"

namespace nir::verifier {
namespace {

constexpr Seconds progress_interval{0.1};

void require(bool holds, std::string_view rule) {
  if (!holds) throw Error(Failure::usage, "query-mismatch", std::string(rule));
}

void check_case(const Case& conjunction, const Query& query) {
  require(std::ranges::all_of(conjunction, [&](std::uint32_t index) { return index < query.constraints.size(); }),
          "a case must refer to constraints of its query");
}

void check_region(const Region& region, const Query& query, std::size_t inputs) {
  if (region.box.size() != inputs) {
    require(false, fmt::format("the query has {} inputs, but the model has {}", region.box.size(), inputs));
  }
  require(!region.cases.empty(), "a region must have a case");
  for (const Case& conjunction : region.cases) check_case(conjunction, query);
  for (std::size_t i = 0; i < inputs; ++i) {
    if (std::isfinite(region.box[i].lower.rounded_down()) && std::isfinite(region.box[i].upper.rounded_up())) continue;
    throw Error(Failure::unsupported, "unbounded-input", fmt::format("the bounds of input {} are beyond float64", i));
  }
}

void check_index(std::size_t index, std::string_view kind, std::size_t size) {
  if (index < size) return;
  require(false, fmt::format("the query refers to {0} {1}, but the model has {2} {0}s", kind, index, size));
}

void check_terms(std::span<const Term> terms, std::string_view kind, std::size_t size) {
  for (std::size_t i = 0; i < terms.size(); ++i) {
    require(i == 0 || terms[i - 1].index < terms[i].index, "the indices of a constraint's terms must rise");
    check_index(terms[i].index, kind, size);
    if (!std::isfinite(terms[i].coefficient.rounded_up() - terms[i].coefficient.rounded_down())) {
      throw Error(Failure::unsupported, "limit-exceeded",
                  fmt::format("a coefficient of {} {} in the query is beyond float64", kind, terms[i].index));
    }
  }
}

class Search {
 public:
  Search(Ledger& ledger, const Runnable& model, const VerifyOptions& options, const TacticMaker& maker)
      : ledger_(ledger),
        options_(options),
        maker_(maker),
        coordinator_(ledger, model, options),
        statistics_(search_threads(ledger.problem().fused, options)),
        schedule_(ledger.problem(), coordinator_, statistics_.size()) {}

  VerifyResult run() {
    const std::stop_callback on_stop(options_.stop, [this] { coordinator_.stop(); });
    std::vector<std::jthread> threads;
    bool out_of_time = false;
    try {
      for (std::size_t index = 0; index < statistics_.size(); ++index) {
        threads.emplace_back([this, index] { work(index); });
      }
      out_of_time = watch();
      coordinator_.stop();
    } catch (...) {
      coordinator_.fail(std::current_exception());
    }
    threads.clear();
    VerifyResult result = coordinator_.result(out_of_time);
    result.progress = progress();
    for (const WorkerStatistics& statistics : statistics_) {
      result.operations += statistics.operations;
      result.bounding_seconds += statistics.bounding_seconds;
    }
    return result;
  }

 private:
  std::size_t bounding_threads() const {
    return thread_count(options_.threads, Sweep::bytes_per_thread(ledger_.problem().fused),
                        options_.memory / tuning::memory::bounding_divisor);
  }

  void work(std::size_t index) {
    try {
      const SearchContext search{.problem = ledger_.problem(),
                                 .ledger = ledger_,
                                 .coordinator = coordinator_,
                                 .schedule = schedule_,
                                 .maker = maker_,
                                 .threads = statistics_.size(),
                                 .bounding_threads = bounding_threads(),
                                 .memory = options_.memory};
      Worker(search, statistics_[index], index).run();
    } catch (...) {
      coordinator_.fail(std::current_exception());
    }
  }

  /// Returns whether it is the timeout that ends the search.
  bool watch() {
    const Seconds timeout = options_.timeout.value_or(Seconds::max());
    // A search that is winding down gets time in proportion to what it has had.
    Seconds last_try = Seconds::max();
    while (deadline_.elapsed() < std::min(timeout, last_try)) {
      const Seconds wait = std::min(progress_interval, timeout - deadline_.elapsed());
      if (coordinator_.wait_until(Clock::now() + std::chrono::ceil<Clock::duration>(wait))) return false;
      if (const Progress now = progress(); options_.on_progress) options_.on_progress(now);
      if (coordinator_.winding_down()) {
        last_try = std::min(last_try, tuning::schedule::winding_down_factor * deadline_.elapsed());
      }
    }
    return last_try == Seconds::max();
  }

  // The last sliver of a region often takes most of the time. So the second half of the share must also be earned by
  // raising the lowest bound towards zero.
  double share_proved_by(Method method) {
    double lowest = infinity;
    for (const WorkerStatistics& statistics : statistics_) {
      lowest = std::min(lowest, statistics.lowest_estimates[std::to_underlying(method)].load());
    }
    if (!std::isfinite(lowest)) return std::min(schedule_.proved_share(method), 0.5);
    widest_gap_ = std::max(widest_gap_, -lowest);
    return std::min(schedule_.proved_share(method), 1 - (std::max(0.0, -lowest) / (2 * widest_gap_)));
  }

  Progress progress() {
    for (const Method method : {Method::input_splitting, Method::neuron_splitting}) {
      shown_share_ = std::max(shown_share_, share_proved_by(method));
    }
    Progress total{.proved_share = shown_share_, .seconds = deadline_.elapsed().count()};
    for (const WorkerStatistics& statistics : statistics_) total.domains += statistics.domains;
    return total;
  }

  Ledger& ledger_;
  const VerifyOptions& options_;
  const TacticMaker& maker_;
  Deadline deadline_{options_};
  Coordinator coordinator_;
  std::vector<WorkerStatistics> statistics_;
  Schedule schedule_;
  double widest_gap_ = underflow_error;
  double shown_share_ = 0;
};

}  // namespace

std::size_t search_threads(const FusedNetwork& network, const VerifyOptions& options) {
  return thread_count(options.threads, Worker::bytes_needed(network), options.memory / tuning::memory::buffers_divisor);
}

std::size_t least_bytes_to_search(const Network& network) {
  std::size_t neurons = 0;
  for (const auto& [layer, last] : std::views::zip(network.layers(), last_readers(network))) {
    if (last != 0 && std::holds_alternative<layer::Activation>(layer.operation)) neurons += layer.size;
  }
  return bytes_held_for(network) + Worker::bytes_for(neurons, network.input_size());
}

void check_fit(const Query& query, const Network& network) {
  for (const Region& region : query.regions) check_region(region, query, network.input_size());
  for (const Constraint& constraint : query.constraints) {
    check_terms(constraint.inputs, "input", network.input_size());
    check_terms(constraint.outputs, "output", network.output_size() + query.products.size());
  }
  for (const std::uint32_t index : query.integers) check_index(index, "input", network.input_size());
  if (query.ball) {
    require(query.ball->norm != Norm::infinity, "a ball of the largest change is a box");
    std::vector<Term> weights;
    for (const Ball::Axis& axis : query.ball->axes) {
      require(axis.weight.sign() > 0, "the weights of a ball must be above zero");
      weights.push_back({.index = axis.input});
    }
    check_terms(weights, "input", network.input_size());
  }
  for (const Alternative& alternative : query.choices | std::views::join) {
    check_case(alternative.constraints, query);
    for (const Constraint& bound : alternative.bounds) {
      require(bound.outputs.empty() && bound.inputs.size() == 1 && bound.inputs.front().coefficient.sign() != 0,
              "a bound must have one term, in an input");
      check_terms(bound.inputs, "input", network.input_size());
    }
  }
  for (const auto& [inputs, outputs] : query.products) {
    require(inputs.size() + outputs.size() >= 2, "a product must have two factors");
    for (const std::uint32_t index : inputs) check_index(index, "input", network.input_size());
    for (const std::uint32_t index : outputs) check_index(index, "output", network.output_size());
  }
}

VerifyResult search(Ledger& ledger, const Runnable& model, const VerifyOptions& options, const TacticMaker& maker) {
  return Search(ledger, model, options, maker).run();
}

}  // namespace nir::verifier
