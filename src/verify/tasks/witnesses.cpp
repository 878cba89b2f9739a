#include "src/verify/tasks/witnesses.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>

#include "src/verify/attack/driver.hpp"
#include "src/verify/optimizer/exact_solver.hpp"
#include "src/verify/reduce/float32/float_query.hpp"
#include "src/verify/resources/deadline.hpp"
#include "src/verify/tasks/options.hpp"
#include "src/verify/tasks/verify_graph.hpp"

namespace nir::verifier {
namespace {

/// Whether the options accept a witness of the candidate's case.
bool is_acceptable(const Problem& problem, const Candidate& candidate, const Witness& witness,
                   const VerifyOptions& options) {
  const Query& query = problem.query;
  if (options.require_float32_query && !holds_with_rounding(read_in_float32(query), witness)) return false;
  if (declares_floats(query) && wants_float32(query, options) && !holds_with_rounding(query, witness)) return false;
  return !requires_float64(options) || !rests_on_rounding(problem, candidate, witness, options.stop);
}

/// The cases of a region share one run.
Runnable remembering_last_run(Runnable model) {
  model.run = [run = std::move(model.run), last = std::optional<Witness>()](std::span<const double> inputs) mutable {
    if (!last || !std::ranges::equal(last->inputs, inputs)) {
      last = {.inputs = {std::from_range, inputs}, .outputs = run(inputs)};
    }
    return last->outputs;
  };
  return model;
}

std::size_t count_restarts(const Query& query, std::size_t per_case) {
  std::size_t cases = 0;
  for (const Region& region : query.regions) cases += region.cases.size();
  return cases * std::min(per_case, std::numeric_limits<std::size_t>::max() / (cases + 1));
}

}  // namespace

std::optional<Witness> witness_by_attack(const Problem& problem, const Runnable& model, const AttackOptions& options) {
  if (!problem.query.products.empty()) {
    throw Error(Failure::unsupported, "unsupported-feature", "the attack takes no query that multiplies variables");
  }
  if (options.restarts == 0) return {};
  const Deadline deadline(options.search);
  const AttackSettings settings{
      .restarts = count_restarts(problem.query, options.restarts),
      .steps = static_cast<int>(std::min<unsigned>(options.steps, std::numeric_limits<int>::max() / 2)),
      .seed = options.seed,
      .centre_first = true,
      .surrogate = model.quantized};
  const std::optional<Witness> found = attack_at_random(problem, model, settings, deadline.token());
  return found ? witness_near(problem, model, found->inputs, options.search) : std::nullopt;
}

std::optional<Witness> witness_near(const Problem& problem, const Runnable& model, std::span<const double> inputs,
                                    const VerifyOptions& options) {
  if (inputs.size() != problem.network.input_size()) {
    throw Error(Failure::usage, "input-mismatch",
                fmt::format("the point has {} elements, but the model has {} inputs", inputs.size(),
                            problem.network.input_size()));
  }
  if (!std::ranges::all_of(inputs, [](double input) { return std::isfinite(input); })) {
    throw Error(Failure::usage, "input-mismatch", "the point must be finite");
  }
  const Runnable remembering = remembering_last_run(model);
  Candidate candidate{.inputs = {std::from_range, inputs}};
  for (; candidate.region < problem.query.regions.size(); ++candidate.region) {
    const std::size_t cases = problem.query.regions[candidate.region].cases.size();
    for (candidate.case_index = 0; candidate.case_index < cases; ++candidate.case_index) {
      std::optional<Witness> witness = replay(problem, remembering, candidate, Origin::search);
      if (witness && is_acceptable(problem, candidate, *witness, options)) return witness;
    }
  }
  return {};
}

}  // namespace nir::verifier
