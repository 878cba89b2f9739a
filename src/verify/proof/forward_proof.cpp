#include "src/verify/proof/forward_proof.hpp"

#include <algorithm>
#include <ranges>

#include "src/verify/bounds/conditioning.hpp"
#include "src/verify/network/traversal.hpp"
#include "src/verify/resources/deadline.hpp"
#include "src/verify/resources/memory.hpp"
#include "src/verify/resources/threads.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

struct OpenCase {
  std::uint32_t index = 0;
  const Constraint* hardest = nullptr;
  double estimate = -infinity;  ///< Of that constraint, at its corner.
};

std::vector<OpenCase> open_cases(const forward::Pass& pass, const Query& query, const Region& region) {
  std::vector<OpenCase> open;
  for (std::uint32_t index = 0; index < region.cases.size(); ++index) {
    OpenCase found{.index = index};
    const bool is_refuted = std::ranges::any_of(region.cases[index], [&](std::uint32_t position) {
      const Constraint& constraint = query.constraints[position];
      const auto [lower, estimate] = pass.value_of(constraint);
      if (estimate > found.estimate) found = {.index = index, .hardest = &constraint, .estimate = estimate};
      return lower > 0;
    });
    if (!is_refuted) open.push_back(found);
  }
  std::ranges::sort(open, {}, &OpenCase::estimate);
  return open;
}

bool has_ordinary_noise(const forward::Pass& pass, const Network& network, const Query& query, const Region& region,
                        std::size_t threads) {
  Box inputs;
  enclose(region, inputs);
  const auto range_of = [&](LayerId id, std::size_t i) {
    const std::span<const forward::ShortRange> ranges = pass.ranges()[id];
    return ranges.empty() ? Interval{} : Interval{.lower = ranges[i].lower, .upper = ranges[i].upper};
  };
  // The first sample is the least that the pass allows, which is known already.
  const auto sizes = [&](std::size_t samples) {
    if (samples > 1) return sizes_in(query, network, tuning::forward::samples);
    std::vector<double> margins;
    for (const Constraint& constraint : query.constraints) margins.push_back(pass.value_of(constraint).lower);
    std::vector<double> outputs;
    for (std::size_t i = 0; i < network.output_size(); ++i) {
      const Interval range = pass.outputs().full_range(i);
      outputs.push_back(std::max({0.0, range.lower, -range.upper}));
    }
    return sizes_beside(query, pass.inputs().high, outputs, margins);
  };
  return keeps_precision({.network = network, .inputs = inputs, .range_of = range_of, .threads = threads}, sizes);
}

}  // namespace

ForwardOutcome prove_forwards(const Network& network, const Query& query, const VerifyOptions& options) {
  const Deadline deadline(options);
  const forward::Pass::Limits limits{
      .threads = thread_count(options.threads, 0, SIZE_MAX),
      .bytes = memory_left(options.memory, bytes_held_for(network)) / tuning::memory::bounding_divisor,
      .stop = deadline.token()};
  const bool checks_precision = !options.arithmetic && notes_rounding(network);
  forward::Pass pass(network);
  ForwardOutcome outcome;
  const auto proves = [&](std::size_t index) {
    const Region& region = query.regions[index];
    if (!pass.run(region.box, limits)) return false;
    const std::vector<OpenCase> open = open_cases(pass, query, region);
    for (const OpenCase& each : open | std::views::take(tuning::forward::most_corners)) {
      if (each.hardest == nullptr || each.estimate > 0) continue;
      outcome.candidates.push_back(
          {.region = index, .case_index = each.index, .inputs = pass.corner_for(*each.hardest)});
    }
    return open.empty() && (!checks_precision || has_ordinary_noise(pass, network, query, region, limits.threads));
  };
  if (std::ranges::all_of(std::views::iota(0UZ, query.regions.size()), proves)) outcome.verdict = Verdict::unsat;
  outcome.operations = pass.operations();
  if (query.regions.size() == 1) outcome.ranges = std::move(pass).ranges();
  return outcome;
}

}  // namespace nir::verifier
