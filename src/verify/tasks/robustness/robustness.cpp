#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/robustness.hpp>
#include <nir/vnnlib.hpp>

#include "src/verify/network/traversal.hpp"
#include "src/verify/proof/verdict.hpp"
#include "src/verify/resources/memory.hpp"
#include "src/verify/resources/time_slices.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/search/bracket.hpp"
#include "src/verify/search/search.hpp"
#include "src/verify/tasks/options.hpp"
#include "src/verify/tasks/prepared_model.hpp"
#include "src/verify/tasks/robustness/joint_attack.hpp"
#include "src/verify/tasks/robustness/units.hpp"

namespace nir::verifier {
namespace {

constexpr double radius_tolerance = 0.01;
constexpr double default_largest_radius = 1000;  // Times the largest element of a point.

double scale_of(const LabelledPoint& point) {
  double scale = 0;
  for (const double element : point.inputs) scale = std::max(scale, std::abs(element));
  return scale > 0 ? scale : 1;
}

bool is_misclassified(std::span<const double> scores, std::size_t label) {
  return std::ranges::count_if(scores, [&](double score) { return score >= scores[label]; }) > 1;
}

/// As positions among the other classes, which is how a robustness query orders its cases.
std::vector<std::uint32_t> strongest_rivals(std::vector<double> scores, std::size_t label) {
  scores.erase(scores.begin() + static_cast<std::ptrdiff_t>(label));
  std::vector<std::uint32_t> rivals(std::from_range, std::views::iota(0U, static_cast<std::uint32_t>(scores.size())));
  std::ranges::sort(rivals, std::greater(), [&](std::uint32_t rival) { return scores[rival]; });
  return {std::from_range, rivals | std::views::take(tuning::robustness::rivals_attacked)};
}

/// The points, and what has been found out about them. Threads may work on different points.
class PointVerifier {
 public:
  PointVerifier(const Graph& graph, const Network& network, std::span<const LabelledPoint> points,
                const RobustnessOptions& options)
      : options_(options),
        deadline_(with_implied_options(options.search)),
        model_(graph, network),
        prepared_(model_.replayed(options.search)),
        units_(graph, options.scales, true),
        points_(points),
        results_(points.size(), {.step = units_.step(options_.norm)}),
        likely_cases_(points.size()),
        held_(bytes_held_for(prepared_.network())),
        threads_(search_threads(prepared_.fused(), options.search)) {
    for (std::size_t thread = 0; thread < threads_; ++thread) models_.push_back(prepared_.runnable());
  }

  std::vector<PointRobustness> decide(const Number& radius) && {
    units_.check_radius(radius);
    check_points(radius);
    std::vector time_budget(points_.size(), Seconds(tuning::robustness::first_seconds));
    const auto take_turn = [&](std::size_t index, const TimeSlice& slice) {
      PointRobustness& result = results_[index];
      const VerifyResult answer =
          ask(index, radius, slice, slice.has_rivals ? std::optional(time_budget[index]) : std::nullopt);
      time_budget[index] *= tuning::robustness::time_growth;
      result.verdict = answer.verdict;
      result.reason = answer.reason;
      result.finished =
          answer.verdict != Verdict::timed_out && (answer.verdict != Verdict::unknown || !deadline_.stopped());
    };
    // Each round goes through every stage, so that proofs come from the start.
    const auto round_size = static_cast<std::ptrdiff_t>(threads_ * tuning::robustness::groups_per_round) *
                            tuning::robustness::points_attacked_together;
    const Indices all = all_points();
    for (const std::span<const std::size_t> round : all | std::views::chunk(round_size)) {
      if (deadline_.expired()) break;
      classify(round);
      refute_together(open_among(round), radius);
      if (round.size() < all.size()) work_on(open_among(round), Turns::one, take_turn);
    }
    work_on(open_among(all), Turns::until_finished, take_turn);
    return std::move(results_);
  }

  std::vector<PointRobustness> bracket(const std::optional<Number>& limit) && {
    if (limit) units_.check_radius(*limit);
    check_points(Number());
    classify(all_points());
    std::vector<Bracket> brackets;
    for (const LabelledPoint& point : points_) {
      const double scale = scale_of(point);
      // With integers it counts steps.
      brackets.emplace_back(Bracket::Settings{
          .tolerance = radius_tolerance,
          .resolution = units_.step(options_.norm) ? 1 : 0x1p-30 * scale,
          .first_guess = units_.step(options_.norm) ? 1 : scale / tuning::robustness::first_radius_divisor});
    }
    work_on(open_among(all_points()), Turns::until_finished, [&](std::size_t index, const TimeSlice& slice) {
      refine(brackets[index], index, limit_for(points_[index], limit), slice);
    });
    return std::move(results_);
  }

 private:
  using Indices = std::vector<std::size_t>;

  enum class Turns : std::uint8_t { one, until_finished };

  Number limit_for(const LabelledPoint& point, std::optional<Number> limit) const {
    const Number elements(static_cast<double>(point.inputs.size()));
    if (options_.norm == Norm::l0) return limit.value_or(elements);
    if (!limit && options_.clip) {
      limit =
          (options_.clip->upper - options_.clip->lower) * (options_.norm == Norm::infinity ? Number(1.0) : elements);
    }
    const std::optional<double> step = units_.step(options_.norm);
    if (!step) return limit.value_or(Number(default_largest_radius) * Number(scale_of(point)));
    Number most(std::min(units_.most_steps(), 0x1p32) * *step);
    if (!limit) return most;
    return options_.scales.empty() && *limit < most ? Number(std::floor(limit->rounded_down())) : *limit;
  }

  Query query_for(std::size_t index, const Number& radius) const {
    const std::span<const double> point = points_[index].inputs;
    Query query = robustness_query(units_.box_around(point, {&radius, 1}, options_.clip, options_.norm),
                                   prepared_.network().output_size(), results_[index].label);
    query.ball = units_.ball_around(point, {&radius, 1}, options_.norm);
    return query;
  }

  void check(std::size_t index, const Number& radius) const {
    const LabelledPoint& point = points_[index];
    const Network& network = prepared_.network();
    if (point.inputs.size() != network.input_size()) {
      throw Error(Failure::usage, "query-mismatch",
                  fmt::format("point {} has {} elements, but the model takes {}", index, point.inputs.size(),
                              network.input_size()));
    }
    try {
      // Exact boxes are slow to make, and only an element that is not plainly inside the clip can be at fault.
      units_.encode(point.inputs);
      if (!is_within_clip(point)) units_.box_around(point.inputs, {&radius, 1}, options_.clip, options_.norm);
      robustness_query({}, network.output_size(), point.label.value_or(0));
    } catch (const Error& error) {
      const Diagnostic& fault = error.diagnostics().front();
      throw Error(error.failure(), fault.code, fmt::format("point {}: {}", index, fault.message));
    }
  }

  bool is_within_clip(const LabelledPoint& point) const {
    const std::optional<InputRange>& clip = options_.clip;
    return std::ranges::all_of(point.inputs, [&](double element) {
      return !clip || (clip->lower.rounded_up() <= element && element <= clip->upper.rounded_down());
    });
  }

  void check_points(const Number& radius) {
    for (std::size_t index = 0; index < points_.size(); ++index) {
      check(index, radius);
      results_[index].label = points_[index].label.value_or(0);
    }
    if (!points_.empty()) prepared_.check_lowering(query_for(0, radius), deadline_.token());
  }

  void classify(std::span<const std::size_t> indices) {
    run_in_slices(indices.size(), threads_, deadline_, [&](const TimeSlice& slice) {
      const std::size_t index = indices[slice.job];
      const LabelledPoint& point = points_[index];
      PointRobustness& result = results_[index];
      const std::vector<double> inputs = units_.encode(point.inputs);
      const std::vector<double> scores = models_[slice.thread].run(inputs);
      result.predicted = top_class(scores);
      result.label = point.label.value_or(*result.predicted);
      if (std::ranges::any_of(scores, [](double score) { return std::isnan(score); })) {
        result.verdict = Verdict::unknown;
        result.reason = "a score of the point itself is NaN";
      } else if (is_misclassified(scores, result.label)) {
        const Network& network = prepared_.network();
        const bool in_float64 = is_misclassified(network.evaluate(inputs)[network.output()], result.label);
        record(index, {.inputs = inputs, .outputs = scores, .holds_in_float64 = in_float64});
      } else {
        result.correct = true;
        likely_cases_[index] = strongest_rivals(scores, result.label);
      }
      result.finished = !result.correct;
      publish(index);
      return true;
    });
  }

  void accept(std::size_t index, const std::optional<Witness>& witness) {
    if (!witness || (requires_float64(options_.search) && !witness->holds_in_float64)) return;
    record(index, *witness);
    results_[index].finished = true;
    publish(index);
  }

  void publish(std::size_t index) {
    if (results_[index].finished) ++finished_;
    if (options_.on_point) options_.on_point(index, results_[index]);
  }

  void record(std::size_t index, const Witness& witness) {
    PointRobustness& result = results_[index];
    result.witness = witness;
    result.refuted_radius = units_.distance(units_.encode(points_[index].inputs), witness.inputs, options_.norm);
    result.verdict = Verdict::sat;
  }

  Indices all_points() const { return {std::from_range, std::views::iota(0UZ, points_.size())}; }

  Indices open_among(std::span<const std::size_t> indices) const {
    return {std::from_range, indices | std::views::filter([&](std::size_t index) {
                               return results_[index].predicted && !results_[index].finished;
                             })};
  }

  void refute_together(const Indices& open, const Number& radius) {
    const auto groups = open | std::views::chunk(tuning::robustness::points_attacked_together);
    run_in_slices(groups.size(), threads_, deadline_, [&](const TimeSlice& slice) {
      const std::span<const std::size_t> group = groups[static_cast<std::ptrdiff_t>(slice.job)];
      std::vector<AttackTarget> targets;
      for (const std::size_t index : group) targets.push_back({query_for(index, radius), likely_cases_[index]});
      const auto witnesses = attack_jointly(prepared_, models_[slice.thread], targets, deadline_.token());
      for (const auto& [index, witness] : std::views::zip(group, witnesses)) accept(index, witness);
      return true;
    });
  }

  void work_on(const Indices& open, Turns turns, const std::function<void(std::size_t, const TimeSlice&)>& work) {
    const auto take = [&](TimeSlice slice) {
      slice.has_rivals = slice.has_rivals || turns == Turns::one;
      work(open[slice.job], slice);
      publish(open[slice.job]);
      return turns == Turns::one || results_[open[slice.job]].finished;
    };
    const auto report = [&] {
      if (!options_.search.on_progress) return;
      const double share = static_cast<double>(finished_) / static_cast<double>(points_.size());
      options_.search.on_progress({.proved_share = share, .seconds = deadline_.elapsed().count()});
    };
    run_in_slices(open.size(), threads_, deadline_, take, report);
    if (turns == Turns::one) report();
  }

  VerifyResult ask(std::size_t index, const Number& radius, const TimeSlice& slice,
                   std::optional<Seconds> time_budget) {
    const Query query = query_for(index, radius);
    VerifyOptions options = deadline_.slice(time_budget);
    options.threads = slice.threads;
    // All threads share the model.
    if (slice.threads < threads_) {
      options.memory = held_ + (memory_left(options.memory, held_) / threads_ * slice.threads);
    }
    VerifyResult answer = model_.verify(query, options);
    if (answer.witness) record(index, *answer.witness);
    if (is_unsat(answer.verdict)) results_[index].proved_radius = radius.rounded_down();
    return answer;
  }

  /// For integers, a whole number of steps strictly between the ends.
  std::optional<double> threshold_for(Bracket& bracket) const {
    const std::optional<double> proposed = bracket.next();
    if (!proposed || !units_.step(options_.norm)) return proposed;
    return std::min(std::max(std::round(*proposed), bracket.low() + 1), bracket.high() - 1);
  }

  void refine(Bracket& bracket, std::size_t index, const Number& limit, const TimeSlice& slice) {
    PointRobustness& result = results_[index];
    const std::optional<double> step = units_.step(options_.norm);
    // The next integer may be misclassified already, and then the point alone is all that can be proved.
    const bool is_first = step && !result.proved_radius;
    const std::optional<double> threshold = is_first ? 0 : threshold_for(bracket);
    if (!threshold) {
      result.finished = true;
      if (!result.witness) result.verdict = Verdict::unknown;
      return;
    }
    const Number radius = std::min(Number(*threshold) * Number(step.value_or(1)), limit);
    const VerifyResult answer =
        ask(index, radius, slice, is_first ? std::nullopt : std::optional(bracket.time_budget()));
    if (answer.verdict == Verdict::sat) {
      bracket.lower(step ? std::min(std::round(result.refuted_radius / *step), *threshold)
                         : std::min(result.refuted_radius, radius.rounded_up()));
    } else if (is_unsat(answer.verdict)) {
      bracket.raise(*threshold);
      result.finished = radius == limit;
      if (result.finished) result.verdict = answer.verdict;
    } else {
      bracket.leave_open(*threshold, answer.verdict);
      if (answer.verdict == Verdict::unknown) result.reason = answer.reason;
      result.finished = is_first && !deadline_.expired();
      if (result.finished) result.verdict = Verdict::unknown;
    }
    result.finished = result.finished || bracket.met();
  }

  const RobustnessOptions& options_;
  Deadline deadline_;
  PreparedModel model_;
  const PreparedGraph& prepared_;
  Units units_;
  std::span<const LabelledPoint> points_;
  std::vector<PointRobustness> results_;
  std::vector<std::vector<std::uint32_t>> likely_cases_;
  std::atomic<std::size_t> finished_ = 0;
  std::size_t held_;
  std::size_t threads_;
  std::vector<Runnable> models_;  // One for each thread.
};

}  // namespace
}  // namespace nir::verifier

namespace nir {

std::vector<PointRobustness> verify_points(const Graph& graph, const Network& network,
                                           std::span<const LabelledPoint> points, const Number& radius,
                                           const RobustnessOptions& options) {
  return verifier::PointVerifier(graph, network, points, options).decide(radius);
}

std::vector<PointRobustness> largest_radii(const Graph& graph, const Network& network,
                                           std::span<const LabelledPoint> points, const std::optional<Number>& limit,
                                           const RobustnessOptions& options) {
  return verifier::PointVerifier(graph, network, points, options).bracket(limit);
}

}  // namespace nir
