#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/query.hpp>

#include "src/verify/certify/domain.hpp"
#include "src/verify/certify/narrower.hpp"
#include "src/verify/certify/plane.hpp"
#include "src/verify/certify/relaxation.hpp"
#include "src/verify/network/fused/receptive_field.hpp"

namespace nir::verifier {

/// Sees the passes of a proof, from which a search can learn where to split. It has no say in the proof.
class PassObserver {
 public:
  virtual ~PassObserver() = default;
  virtual void narrowed(const BackSubstitution& /*pass*/, std::size_t /*stage*/, std::span<const Neuron> /*neurons*/) {}
  /// The pass's lanes gave these planes, as positions in `Certifier::planes()`.
  virtual void implied(const BackSubstitution& /*pass*/, std::span<const std::size_t> /*planes*/) {}
};

/// The split of one input at its midpoint.
InputSplit halve(const Box& box, std::size_t input);

/// Bounds a box afresh, and closes the cases that this refutes. Each thread needs its own.
class Certifier {
 public:
  /// A case that the last examination left open.
  struct OpenCase {
    std::uint32_t index = 0;
    std::size_t first_plane = 0;
    std::size_t constraint_count = 0;  ///< A plane for each. Where there are several, their mixture follows them.

    std::size_t plane_count() const { return constraint_count + (constraint_count > 1 ? 1 : 0); }
  };

  /// With at most this many inputs, work that grows with their square is cheaper than the boxes that it saves.
  static constexpr std::size_t few_inputs = BackSubstitution::few_inputs;

  Certifier(const FusedNetwork& network, const Query& query, std::stop_token stop);
  Certifier(const Certifier&) = delete;
  Certifier& operator=(const Certifier&) = delete;

  /// Bounds the network over the domain, removes the cases that this refutes, and shrinks the box around the others.
  /// Where there is much to bound, it starts helpers, up to `threads` in all.
  void examine(Domain& domain, PassObserver& observer, std::size_t threads = 1);

  /// Splits the domain that was last examined along one input. It keeps the lower half.
  void split(Domain& domain, const InputSplit& where, Domain& upper_half);

  const Relaxation& relaxation() const { return relaxation_; }
  std::span<const OpenCase> open_cases() const { return open_; }
  std::span<const Plane> planes() const { return planes_; }
  std::span<const Plane> planes(const OpenCase& open) const {
    return planes().subspan(open.first_plane, open.plane_count());
  }
  double operations() const { return narrower_.operations(); }

 private:
  bool narrow_unstable(std::size_t stage, Domain& domain, PassObserver& observer, std::size_t threads);
  bool bound_neurons(Domain& domain, PassObserver& observer, std::size_t threads);
  void find_planes(const Domain& domain, PassObserver& observer);
  bool survives_mixture(const OpenCase& open, Box& box);
  void keep_survivors(Domain& domain, auto&& survives);
  void update_cuts(Domain& domain) const;

  const Query* query_;
  std::stop_token stop_;
  Relaxation relaxation_;
  Narrower narrower_;
  Relevance relevance_;
  PlaneMixer mixer_;
  std::vector<OpenCase> open_;
  std::vector<Plane> planes_;
  std::vector<const Constraint*> constraints_;
  std::vector<std::size_t> plane_of_constraint_;
  Box case_box_;
  Box hull_;
};

}  // namespace nir::verifier
