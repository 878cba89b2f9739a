#include "src/verify/search/tactics/margin_probe.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <ranges>
#include <utility>

#include "src/verify/bounds/propagator.hpp"
#include "src/verify/optimizer/exact_solver.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

class MarginProbe final : public Tactic {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the same samples each time
  MarginProbe(const TacticContext& context, std::stop_source hopeless)
      : problem_(context.problem),
        stop_(context.stop),
        propagator_(problem_.fused, problem_.query, stop_),
        hopeless_(std::move(hopeless)) {}

  void before_box(Subproblem& subproblem, Findings& findings) override {
    if (boxes_++ % tuning::margin_probe::boxes_per_probe == 0 || is_hopeless()) probe(subproblem.domain(), findings);
  }

  void tighten(Subproblem& subproblem, unsigned /*effort*/, Findings& findings) override {
    probe(subproblem.domain(), findings);
  }

 private:
  bool is_hopeless() const { return hopeless_.stop_requested(); }

  // The centre of the box, and then the corner to which the linear bound there points.
  void probe(const Domain& domain, Findings& findings) {
    std::vector<double> point = centre_of(domain.inputs);
    if (!is_hopeless()) try_point(domain, point, findings);
    if (!is_hopeless() && !propagator_.linear_bounds().empty()) {
      const LinearBound& linear_bound = propagator_.linear_bounds().front();
      for (std::size_t i = 0; i < point.size(); ++i) {
        point[i] = linear_bound.weights[i] > 0 ? domain.inputs.lower[i] : domain.inputs.upper[i];
      }
      try_point(domain, point, findings);
    }
    if (is_hopeless()) findings.give_up = {"somewhere its margin is smaller than what rounding may change"};
  }

  void try_point(const Domain& domain, const std::vector<double>& point, Findings& findings) {
    Domain single{.region = domain.region,
                  .cases = domain.cases,
                  .inputs = {.lower = point, .upper = point},
                  .ball = domain.ball};
    PassObserver unobserved;
    propagator_.propagate(single, unobserved);
    if (single.proved()) return;
    Subproblem rest(problem_, std::move(single));
    WorkBudget budget{.operations = tuning::exact::for_margin_probe, .stop = stop_};
    decide_exactly(rest, budget);
    if (rest.proved() || stop_.stop_requested()) return;
    hopeless_.request_stop();
    for (const std::uint32_t index : rest.domain().cases) {
      findings.candidates.push_back({.region = domain.region, .case_index = index, .inputs = point});
    }
    Box region;
    enclose(problem_.query.regions[domain.region], region);
    for (const Box& box : {domain.inputs, region}) sample(rest.domain(), box, findings);
  }

  // No gradient leads to a counterexample that only rounding makes, so the model is run at random.
  void sample(const Domain& open, const Box& box, Findings& findings) {
    const std::size_t runs = std::clamp<std::size_t>(tuning::margin_probe::neurons_to_run / problem_.fused.neuron_count,
                                                     tuning::margin_probe::least_runs, tuning::margin_probe::most_runs);
    for (std::size_t run = 0; run < runs; ++run) {
      Candidate candidate{.region = open.region, .case_index = open.cases[run % open.cases.size()]};
      for (const auto [lower, upper] : std::views::zip(box.lower, box.upper)) {
        // Some coordinates lie on faces of the box.
        const double share = std::clamp(std::uniform_real_distribution(-tuning::margin_probe::overhang,
                                                                       1 + tuning::margin_probe::overhang)(random_),
                                        0.0, 1.0);
        candidate.inputs.push_back(std::lerp(lower, upper, share));
      }
      findings.candidates.push_back(std::move(candidate));
    }
  }

  const Problem& problem_;
  std::stop_token stop_;
  Propagator propagator_;
  std::stop_source hopeless_;
  std::size_t boxes_ = 0;
  std::minstd_rand random_;
};

}  // namespace

std::unique_ptr<Tactic> make_margin_probe(const TacticContext& context, std::stop_source hopeless) {
  return std::make_unique<MarginProbe>(context, std::move(hopeless));
}

}  // namespace nir::verifier
