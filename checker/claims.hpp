#pragma once

#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>

#include "checker/backward_pass.hpp"
#include "checker/farkas.hpp"

namespace nir::recheck {

/// Each thread's own.
using Passes = tbb::enumerable_thread_specific<BackwardPass>;

/// That `sum(weight * (terms - bound)) + sign * z` is at least `least` wherever the path holds. A counterexample to the
/// constraints makes the first sum at most zero. So without a sign, a `least` above zero refutes them.
struct Claim {
  std::uint64_t position = 0;
  std::size_t neuron = 0;
  double sign = 0;
  double least = std::numeric_limits<double>::denorm_min();
  std::vector<std::pair<const Constraint*, double>> constraints;
  std::vector<std::pair<std::size_t, double>> multipliers;
  Path path;
  LinearBound* result = nullptr;  ///< If given, it gets a linear bound below the function.

  Range range() const { return sign > 0 ? Range{.lower = least} : Range{.upper = -least}; }

  /// A side of a split holds of every neuron with the same argument, and narrows what the curves among them pass on.
  /// Returns false if the path leaves no point.
  bool load(const Model& model, BackwardPass& pass, std::size_t lane) const {
    bool is_empty = false;
    const auto narrow = [&](std::size_t n, Range z) {
      BackwardPass::Mention& own = pass.mention(n);
      z = z.meet({own.lower[lane], own.upper[lane]});
      std::tie(own.lower[lane], own.upper[lane]) = std::pair(z.lower, z.upper);
      is_empty = is_empty || z.is_empty();
      return z;
    };
    for (const auto& [n, side] : path) {
      const Range z = narrow(n, side);
      if (model.layer_of(n).kind == Kind::affine) continue;
      for (const std::size_t sibling : model.readers[model.argument[n]]) {
        const Range own = narrow(sibling, z);
        if (model.layer_of(sibling).kind != Kind::curve) continue;
        const Range values = values_of_curve(model.layer_of(sibling), sibling, own);
        for (const std::size_t reader : model.readers[sibling]) narrow(reader, values);
      }
    }
    for (const auto& [constraint, weight] : constraints) pass.add_constraint(lane, *constraint, std::max(0.0, weight));
    for (const auto& [n, value] : multipliers) pass.mention(n).multiplier[lane] = value;
    if (sign != 0) pass.mention(neuron).objective[lane] = sign;
    return !is_empty;
  }
};

/// Proves claims on all cores, with so many of the latest cuts. Throws `Invalid` for one that it cannot prove.
inline void prove(std::span<const Claim> claims, const Model& model, const Domain& domain, const Intervals& intervals,
                  Passes& passes, Method method = Method::crown, std::size_t cuts = 0) {
  const auto run_one = [&](std::size_t first) {
    const std::span<const Claim> batch = claims.subspan(first, std::min(lane_count, claims.size() - first));
    BackwardPass& pass = passes.local();
    pass.start(domain, intervals, method);
    std::array<bool, lane_count> has_points{};
    for (const auto& [lane, claim] : std::views::enumerate(batch)) has_points[lane] = claim.load(model, pass, lane);
    pass.run();
    const Lanes found = pass.minimum(std::span(domain.cuts).last(cuts));
    for (const auto& [lane, claim] : std::views::enumerate(batch)) {
      if (claim.result) *claim.result = pass.linear_bound(lane);
      if (!has_points[lane] || found[lane] >= claim.least) continue;
      if (claim.sign == 0) {
        throw Invalid(claim.position, fmt::format("a leaf's bound, {}, is not positive", found[lane]));
      }
      throw Invalid(claim.position,
                    fmt::format("neuron {} is claimed to be at {} {}, but only {} is proved", claim.neuron,
                                claim.sign > 0 ? "least" : "most", claim.sign * claim.least, claim.sign * found[lane]));
    }
  };
  if (claims.size() * model.neuron_count() < 1 << 17) {
    for (std::size_t first = 0; first < claims.size(); first += lane_count) run_one(first);
  } else {  // A thread that waits here must not start on another block, or its stack would have no limit.
    tbb::this_task_arena::isolate([&] { tbb::parallel_for(0UZ, claims.size(), lane_count, run_one); });
  }
}

}  // namespace nir::recheck
