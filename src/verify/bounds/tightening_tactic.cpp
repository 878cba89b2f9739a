#include "src/verify/bounds/tightening_tactic.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <limits>
#include <utility>

#include "src/verify/bounds/sweep.hpp"

namespace nir::verifier {
namespace {

/// At the first effort. Each further one has `growth` times as many.
constexpr std::size_t first_neuron_count = 1024;
constexpr std::size_t growth = 4;
constexpr unsigned greatest_effort = 8;

constexpr dual::Ascent ascent_for_cases{.steps = 30, .first_rate = 0.5F, .last_rate = 0.05F};

/// The blame that so many neurons reach, and none that the cases do not depend on.
float least_blame_among(std::size_t count, std::vector<float> blame) {
  const auto last = blame.begin() + static_cast<std::ptrdiff_t>(std::min(count, blame.size()) - 1);
  std::ranges::nth_element(blame, last, std::greater());
  return std::max(*last, std::numeric_limits<float>::min());
}

}  // namespace

TighteningTactic::TighteningTactic(TacticContext context) : context_(std::move(context)) {}

// Returns, by place, the blame for the cases that remain.
std::vector<float> TighteningTactic::refute_cases(Domain& domain) const {
  const Query& query = context_.problem.query;
  std::vector<dual::Goal> goals;
  for (const std::uint32_t index : domain.cases) {
    dual::Goal& goal = goals.emplace_back();
    for (const std::uint32_t constraint : query.regions[domain.region].cases[index]) {
      goal.constraints.push_back(&query.constraints[constraint]);
    }
  }
  std::vector<float> blame(context_.problem.fused.neuron_count);
  RowOptimiser optimiser(context_.problem.fused, context_.stop);
  optimiser.set_domain(domain);
  const std::vector<double> bounds = optimiser.bound(std::move(goals), ascent_for_cases, blame);
  std::vector<std::uint32_t> open;
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    if (bounds[i] <= 0) open.push_back(domain.cases[i]);
  }
  domain.cases = std::move(open);
  return blame;
}

void TighteningTactic::tighten(Domain& domain, unsigned effort, Findings& /*findings*/) {
  if (effort > greatest_effort) return;
  const FusedNetwork& network = context_.problem.fused;
  const std::vector<float> blame = refute_cases(domain);
  if (domain.proved()) return;
  std::size_t count = first_neuron_count;
  for (unsigned step = 1; step < effort; ++step) count *= growth;
  const auto blamed_for = [&](float least) {
    return [&, least](std::size_t stage, std::span<const Neuron> unstable) {
      std::vector<Neuron> neurons;
      std::ranges::copy_if(unstable, std::back_inserter(neurons),
                           [&](Neuron neuron) { return blame[network.stages[stage].offset + neuron] >= least; });
      return neurons;
    };
  };
  const Sweep::Plan plan{.by_lines = blamed_for(std::numeric_limits<float>::min()),
                         .by_climbing = blamed_for(least_blame_among(count, blame)),
                         .ascent = {.steps = 10 * static_cast<int>(effort)}};
  if (Sweep(network, context_.threads, context_.stop).run(domain, plan)) {
    refute_cases(domain);
  } else {
    domain.cases.clear();
  }
}

}  // namespace nir::verifier
