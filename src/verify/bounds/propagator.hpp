#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/query.hpp>

#include "src/verify/bounds/domain.hpp"
#include "src/verify/bounds/linear_bound.hpp"
#include "src/verify/bounds/parallel_crown.hpp"
#include "src/verify/bounds/relaxation.hpp"
#include "src/verify/network/fused/receptive_field.hpp"

namespace nir::verifier {

/// Sees the passes of a proof, from which a search can learn where to split. It has no say in the proof.
class PassObserver {
 public:
  virtual ~PassObserver() = default;
  virtual void narrowed(const Crown& /*pass*/, std::size_t /*layer*/, std::span<const Neuron> /*neurons*/) {}
  /// The pass's lanes gave these linear bounds, as positions in `Propagator::linear bounds()`.
  virtual void implied(const Crown& /*pass*/, std::span<const std::size_t> /*linear bounds*/) {}
};

/// The split of one input at its midpoint.
InputSplit halve(const Box& box, std::size_t input);

/// Bounds a box afresh, and closes the cases that this refutes. Each thread needs its own.
class Propagator {
 public:
  /// A case that the last examination left open.
  struct OpenCase {
    std::uint32_t index = 0;
    std::size_t first_bound = 0;
    std::size_t constraint_count =
        0;  ///< A linear bound for each. Where there are several, their conic combination follows them.

    std::size_t bound_count() const { return constraint_count + (constraint_count > 1 ? 1 : 0); }
  };

  /// With at most this many inputs, work that grows with their square is cheaper than the boxes that it saves.
  static constexpr std::size_t few_inputs = Crown::few_inputs;

  Propagator(const FusedNetwork& network, const Query& query, std::stop_token stop);
  Propagator(const Propagator&) = delete;
  Propagator& operator=(const Propagator&) = delete;

  /// Bounds the network over the domain, removes the cases that this refutes, and shrinks the box around the others.
  /// Where there is much to bound, it starts helpers, up to `threads` in all.
  void propagate(Domain& domain, PassObserver& observer, std::size_t threads = 1);

  /// Splits the domain that was last examined along one input. It keeps the lower half.
  void split(Domain& domain, const InputSplit& where, Domain& upper_half);

  const Relaxation& relaxation() const { return relaxation_; }
  std::span<const OpenCase> open_cases() const { return open_; }
  std::span<const LinearBound> linear_bounds() const { return linear_bounds_; }
  std::span<const LinearBound> linear_bounds(const OpenCase& open) const {
    return linear_bounds().subspan(open.first_bound, open.bound_count());
  }
  double operations() const { return crown_.operations(); }

 private:
  bool tighten_unstable(std::size_t layer, Domain& domain, PassObserver& observer, std::size_t threads);
  bool bound_neurons(Domain& domain, PassObserver& observer, std::size_t threads);
  void find_linear_bounds(const Domain& domain, PassObserver& observer);
  bool survives_combination(const OpenCase& open, Box& box);
  void keep_survivors(Domain& domain, auto&& survives);
  void update_cuts(Domain& domain) const;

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
  Box case_box_;
  Box hull_;
};

}  // namespace nir::verifier
