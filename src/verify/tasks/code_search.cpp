#include "src/verify/tasks/code_search.hpp"

#include <algorithm>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <utility>

#include <nir/lower.hpp>

#include "src/verify/attack/runnable.hpp"
#include "src/verify/bounds/constraints.hpp"
#include "src/verify/optimizer/exact_solver.hpp"
#include "src/verify/reduce/quantized/code_problem.hpp"
#include "src/verify/reduce/quantized/point_runner.hpp"
#include "src/verify/resources/deadline.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/search/tactics/code_splitter.hpp"
#include "src/verify/tasks/solve.hpp"
#include "src/verify/tasks/watched_network.hpp"

namespace nir::verifier {
namespace {

/// Runs the search on the core of a model, with a tactic that splits between codes, and judges single points for it.
class CodeSearch {
 public:
  CodeSearch(const Graph& graph, const Problem& original, Arithmetic covered, const VerifyOptions& options)
      : deadline_(options),
        graph_(graph),
        original_(original),
        covered_(covered),
        quantized_(original.network.arithmetic() == Arithmetic::quantized),
        require_float64_(options.require_float64),
        codes_(graph, original.query, covered == Arithmetic::real),
        watched_(covered == Arithmetic::real && !options.arithmetic
                     ? std::make_unique<WatchedNetwork>(codes_.core(), LowerOptions())
                     : nullptr),
        network_(watched_ ? watched_->network() : lower(codes_.core(), {.arithmetic = covered})),
        fused_(fuse(network_)),
        core_(runnable(codes_.core(), network_)),
        problem_{.query = codes_.query(), .network = network_, .fused = fused_, .input_types = core_.input_types} {}

  VerifyResult run() {
    const Runnable model{.input_types = core_.input_types,
                         .run = [this](std::span<const double> point) { return run_if_realised(point); },
                         .quantized = quantized_};
    const auto oracle = [this](std::size_t region, auto cases, auto point, const std::stop_token& stop) {
      return judge({.region = region, .inputs = {std::from_range, point}}, cases, stop);
    };
    VerifyResult result = solve(problem_, model, deadline_.rest(), make_code_splitter, oracle);
    if (watched_) result = watched_->reviewed(std::move(result), problem_.query);
    result.arithmetic = covered_;
    result.points = points_;
    if (result.standing && quantized_) result.standing->closest_inputs.clear();
    if (!result.witness) return result;
    result.witness = original_witness(result.witness->inputs);
    if (!result.witness) {
      result.verdict = Verdict::unknown;
      result.reason = "the codes of a counterexample were found, but no input in the region that has them";
    }
    return result;
  }

 private:
  bool contains(std::size_t region, std::span<const double> point) const {
    return std::ranges::equal(point, problem_.query.regions[region].box, [](double value, const InputRange& range) {
      return range.lower.rounded_down() <= value && value <= range.upper.rounded_up();
    });
  }

  /// The ways in which the model's own inputs make a counterexample of a point of the core.
  std::vector<Candidate> realisations(std::span<const double> point, std::span<const double> outputs) {
    std::vector<Candidate> found;
    for (Candidate codes{.inputs = {std::from_range, point}}; codes.region < problem_.query.regions.size();
         ++codes.region) {
      if (quantized_ && !contains(codes.region, point)) continue;
      for (codes.case_index = 0; codes.case_index < problem_.query.regions[codes.region].cases.size();
           ++codes.case_index) {
        if (auto inputs = codes_.realise(codes, outputs).inputs) {
          found.push_back({.region = codes_.original_region(codes.region),
                           .case_index = codes.case_index,
                           .inputs = *std::move(inputs)});
        }
      }
    }
    return found;
  }

  /// Codes that no such input has get outputs that meet nothing.
  std::vector<double> run_if_realised(std::span<const double> point) {
    const std::scoped_lock lock(mutex_);
    std::vector<double> outputs = core_.run(point);
    if (realisations(point, outputs).empty()) std::ranges::fill(outputs, std::numeric_limits<double>::quiet_NaN());
    return outputs;
  }

  std::optional<Witness> original_witness(std::span<const double> point) {
    const Runnable model = runnable(graph_, original_.network);
    for (const Candidate& candidate : realisations(point, core_.run(point))) {
      if (std::optional<Witness> witness = replay(original_, model, candidate, Origin::search)) return witness;
    }
    return {};
  }

  /// The `PointOracle`.
  Judgement judge(Candidate point, std::span<const std::uint32_t> cases, const std::stop_token& stop) {
    // Between its floats a box has other points, which may be in the ball.
    const bool is_all_integers = std::ranges::all_of(core_.input_types, is_integer);
    if (is_all_integers && problem_.query.ball && !problem_.query.ball->contains(point.inputs)) return {};
    const std::scoped_lock lock(mutex_);
    ++points_;
    const std::vector<double> outputs = core_.run(point.inputs);
    Judgement found;
    for (const std::uint32_t index : cases) {
      point.case_index = index;
      const Realisation met = codes_.realise(point, outputs);
      if (met.inputs && (quantized_ || !require_float64_)) return point;
      if (met.is_doubtful) {
        found = Doubt{"the constraints on the inputs leave a sliver in which no float32 value was found"};
      }
      if (covered_ != Arithmetic::real) continue;
      WorkBudget budget{.operations = tuning::exact::for_lattice_point, .stop = stop};
      if (fails_in_reals(problem_, point, budget)) continue;
      if (met.inputs) return point;
      found = Doubt{"there may be a counterexample in real arithmetic, but none was found for the model as it runs"};
    }
    if (covered_ == Arithmetic::real || !std::holds_alternative<Safe>(found) || is_safe_however_rounded(point, cases)) {
      return found;
    }
    return Doubt{"at some input its margin is smaller than what the rounding of a float kernel may change"};
  }

  /// For a point at which the evaluator's outputs meet none of the cases.
  bool is_safe_however_rounded(Candidate point, std::span<const std::uint32_t> cases) {
    if (!runner_) runner_.emplace(codes_.core(), covered_);
    if (runner_->is_exact()) return true;
    bool safe = true;
    runner_->run(point.inputs, [&](std::span<const double> lower, std::span<const double> upper) {
      safe = safe && std::ranges::all_of(cases, [&](std::uint32_t index) {
               point.case_index = index;
               if (std::ranges::equal(lower, upper)) {
                 const Realisation met = codes_.realise(point, lower);
                 return !met.inputs && !met.is_doubtful;
               }
               const Case& conjunction = problem_.query.regions[point.region].cases[index];
               return rules_out(problem_.query, conjunction, BoxView::of(point.inputs), {lower, upper});
             });
    });
    return safe;
  }

  Deadline deadline_;
  const Graph& graph_;
  const Problem& original_;
  Arithmetic covered_;
  bool quantized_;
  bool require_float64_;
  CodeProblem codes_;
  std::unique_ptr<WatchedNetwork> watched_;
  Network network_;
  FusedNetwork fused_;
  Runnable core_;
  Problem problem_;

  std::mutex mutex_;  // Guards the evaluators, and all below.
  std::optional<PointRunner> runner_;
  std::uint64_t points_ = 0;
};

}  // namespace

VerifyResult search_codes(const Graph& graph, const Problem& problem, Arithmetic covered,
                          const VerifyOptions& options) {
  check_fit(problem.query, problem.network);
  return CodeSearch(graph, problem, covered, options).run();
}

}  // namespace nir::verifier
