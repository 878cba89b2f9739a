#include "src/verify/quantized/code_search.hpp"

#include <algorithm>
#include <limits>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <nir/lower.hpp>
#include <nir/ops/quantized.hpp>
#include <nir/ops/structure.hpp>

#include "src/passes/survey.hpp"
#include "src/verify/certify/exact.hpp"
#include "src/verify/certify/runnable.hpp"
#include "src/verify/quantized/code_problem.hpp"
#include "src/verify/quantized/code_splitter.hpp"
#include "src/verify/quantized/fused_kernels.hpp"
#include "src/verify/resources/deadline.hpp"
#include "src/verify/search/search.hpp"

namespace nir::verifier {
namespace {

constexpr std::int64_t operations_for_a_point = 1'000'000;

/// Whether a runtime has any choice in how it rounds.
bool computes_in_floats(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [&](const Node& node) {
    return is_float(graph.type(node.outputs.front()).element) && !graph[node.outputs.front()].constant &&
           !node.op.is<op::DequantizeLinear>() && !node.op.is<op::Input>() && !passes::only_reshapes(node.op);
  });
}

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
        network_(lower(codes_.core(), {.arithmetic = covered})),
        fused_(fuse(network_)),
        core_(runnable(codes_.core(), network_)),
        problem_{.query = codes_.query(), .network = network_, .fused = fused_, .input_types = core_.input_types} {}

  VerifyResult run() {
    const Runnable model{.input_types = core_.input_types,
                         .run = [this](std::span<const double> point) { return run_if_realised(point); },
                         .quantized = quantized_};
    const auto make_tactic = [this](const TacticContext& context) {
      return make_code_splitter(context, [this, stop = context.stop](std::size_t region, auto cases, auto point) {
        return judge({.region = region, .inputs = {std::from_range, point}}, cases, stop);
      });
    };
    VerifyResult result = search(problem_, model, deadline_.rest(), make_tactic);
    result.arithmetic = covered_;
    if (result.witness) {
      result.witness = original_witness(result.witness->inputs);
      if (result.witness) return result;
      doubt_ = "the codes of a counterexample were found, but no input in the region that has them";
    }
    if (!doubt_.empty()) {
      result.verdict = Verdict::unknown;
      result.reason = doubt_;
      result.suspect = suspect_;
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

  /// One of the cases, and an input of the model, at which these outputs of the core are a counterexample.
  std::optional<Candidate> first_met(Candidate point, std::span<const std::uint32_t> cases,
                                     std::span<const double> outputs) {
    for (const std::uint32_t index : cases) {
      point.case_index = index;
      Realisation found = codes_.realise(point, outputs);
      if (found.inputs) {
        return Candidate{.region = point.region, .case_index = index, .inputs = *std::move(found.inputs)};
      }
      if (found.is_doubtful) doubt("the constraints on the inputs leave a sliver in which no float32 value was found");
    }
    return {};
  }

  void doubt(std::string_view reason) {
    if (doubt_.empty()) doubt_ = reason;
  }

  /// The `Referee`: the case that the point meets, if any. What keeps a point from being safe without making it a
  /// counterexample becomes the search's doubt.
  std::optional<std::uint32_t> judge(Candidate point, std::span<const std::uint32_t> cases,
                                     const std::stop_token& stop) {
    const std::scoped_lock lock(mutex_);
    const std::optional<Candidate> met = first_met(point, cases, core_.run(point.inputs));
    if (met && (quantized_ || !require_float64_)) return met->case_index;
    if (quantized_ && !suspect_) try_fused_kernels(point, cases, stop);
    if (covered_ == Arithmetic::float32 && computes_in_floats(codes_.core())) {
      doubt("at some input its margin is smaller than what another order of summation may change");
    }
    if (covered_ != Arithmetic::real) return {};
    for (const std::uint32_t index : cases) {
      point.case_index = index;
      WorkBudget budget{.operations = operations_for_a_point, .stop = stop};
      if (fails_in_reals(problem_, point, budget) || stop.stop_requested()) continue;
      if (met && met->case_index == index) return index;
      doubt("there may be a counterexample in real arithmetic, but none was found for the model as it runs");
    }
    return {};
  }

  void try_fused_kernels(const Candidate& point, std::span<const std::uint32_t> cases, const std::stop_token& stop) {
    if (!kernels_) kernels_.emplace(codes_.core());
    std::optional<Candidate> met;
    const auto is_met = [&](std::span<const double> outputs) {
      met = first_met(point, cases, outputs);
      return met.has_value();
    };
    const std::optional<std::string> kernels = kernels_->find(point.inputs, is_met, stop);
    if (!kernels) return;
    suspect_ = Witness{.inputs = met->inputs, .outputs = runnable(graph_, original_.network).run(met->inputs)};
    doubt_ = fmt::format(
        "there is a counterexample for a runtime that uses {}, but none was found for the graph as written", *kernels);
  }

  Deadline deadline_;
  const Graph& graph_;
  const Problem& original_;
  Arithmetic covered_;
  bool quantized_;
  bool require_float64_;
  CodeProblem codes_;
  Network network_;
  FusedNetwork fused_;
  Runnable core_;
  Problem problem_;

  std::mutex mutex_;  // Guards the evaluators, and all below.
  std::optional<FusedKernels> kernels_;
  std::string doubt_;
  std::optional<Witness> suspect_;
};

}  // namespace

VerifyResult search_codes(const Graph& graph, const Problem& problem, Arithmetic covered,
                          const VerifyOptions& options) {
  check_fit(problem.query, problem.network);
  return CodeSearch(graph, problem, covered, options).run();
}

}  // namespace nir::verifier
