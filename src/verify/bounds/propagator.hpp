#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include <nir/query.hpp>

#include "src/verify/bounds/conic_combiner.hpp"
#include "src/verify/bounds/domain.hpp"
#include "src/verify/bounds/parallel_crown.hpp"
#include "src/verify/bounds/problem.hpp"
#include "src/verify/network/fused/receptive_field.hpp"

namespace nir::verifier {

/// The lines of a step can say less than its range, as when steps are counted. The network must be defined throughout
/// the domain. A proof file has no step for this.
void drop_cases_by_ranges(const FusedNetwork& network, const Query& query, Domain& domain);

/// Sees the backward passes, from which a search can learn where to split. It has no say in the proof.
class PassObserver {
 public:
  virtual ~PassObserver() = default;
  virtual void tightened(const Crown& /*pass*/, std::size_t /*layer*/, std::span<const Neuron> /*neurons*/) {}
  /// The pass's lanes gave the linear bounds at these positions of `Propagator::linear_bounds`.
  virtual void implied(const Crown& /*pass*/, std::span<const std::size_t> /*positions*/) {}
};

/// Bound propagation (IBP and CROWN) with domain clipping. Each thread needs its own.
class Propagator {
 public:
  /// A case that the last propagation left open.
  struct OpenCase {
    std::uint32_t index = 0;
    std::size_t first_bound = 0;
    std::size_t constraint_count = 0;

    /// One for each constraint and, if there are several, last their conic combination.
    std::size_t bound_count() const { return constraint_count + (constraint_count > 1 ? 1 : 0); }
  };

  Propagator(const FusedNetwork& network, const Query& query, std::stop_token stop);
  Propagator(const Propagator&) = delete;
  Propagator& operator=(const Propagator&) = delete;

  /// Bounds the network over the domain, removes the cases that this refutes, and shrinks the box around the others.
  /// Where there is much to bound, it uses up to `threads`. A domain without pre-activation bounds starts from `known`.
  void propagate(Domain& domain, PassObserver& observer, std::size_t threads = 1, StepLog* log = nullptr,
                 const KnownBounds* known = nullptr);

  /// Clips a part of the domain that was last propagated, with the same linear bounds, and keeps them as its cuts.
  void clip_part(Domain& part, StepLog* log = nullptr);

  /// What the last linear bounds prove of the largest constraint of a case, in a part of their box.
  double least_value(const OpenCase& open, const Domain& domain, const Box& box) const;

  const Relaxation& relaxation() const { return relaxation_; }
  std::span<const OpenCase> open_cases() const { return open_; }
  std::span<const LinearBound> linear_bounds() const { return linear_bounds_; }
  std::span<const LinearBound> linear_bounds(const OpenCase& open) const {
    return linear_bounds().subspan(open.first_bound, open.bound_count());
  }
  double operations() const { return crown_.operations(); }

 private:
  const OpenCase& open_case(std::uint32_t index) const;
  void tighten_unstable(std::size_t layer, Domain& domain, PassObserver& observer, std::size_t threads);
  void find_linear_bounds(const Domain& domain, PassObserver& observer);
  bool survives_combination(const OpenCase& open, Box& box, StepLog* log);
  void keep_survivors(Domain& domain, auto&& survives);
  void update_cuts(Domain& domain, StepLog* log);

  const Query* query_;
  std::stop_token stop_;
  Relaxation relaxation_;
  ParallelCrown crown_;
  Relevance relevance_;
  ConicCombiner combiner_;
  std::vector<OpenCase> open_;
  std::vector<LinearBound> linear_bounds_;
  std::vector<const Constraint*> constraints_;
  std::vector<std::size_t> bound_of_constraint_;
  std::vector<std::size_t> cut_positions_;
  mutable BallMinimiser in_ball_;
  Box case_box_;
  Box hull_;
};

}  // namespace nir::verifier
