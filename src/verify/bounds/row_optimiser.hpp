#pragma once

#include <cstddef>
#include <span>
#include <stop_token>
#include <vector>

#include "src/verify/certify/certificate.hpp"
#include "src/verify/dual/solver.hpp"

namespace nir::verifier {

/// Proves lower bounds of goals over a whole domain, with lines that are optimised for each goal (alpha-CROWN).
/// Each thread needs its own.
class RowOptimiser {
 public:
  /// How many neurons fill a batch with the two ends of their ranges.
  static constexpr std::size_t max_neurons = dual::block_lanes / 2;

  RowOptimiser(const FusedNetwork& network, std::stop_token stop);

  /// The domain must have been bounded, and must not change while it is in use.
  void set_domain(const Domain& domain);

  /// Writes narrower ranges for some neurons of a stage to `z`.
  void narrow(std::size_t stage, std::span<const Neuron> neurons, const dual::Ascent& ascent, Box& z);

  /// A bound for each goal. If `blame` is given, it is raised, by place, to the most that a neuron's lines may cost a
  /// goal whose bound is not above zero.
  std::vector<double> bound(std::vector<dual::Goal> goals, const dual::Ascent& ascent, std::span<float> blame = {});

 private:
  void add_blame(const dual::Subnetwork& subnetwork, std::span<const double> bounds, std::span<float> blame) const;

  const FusedNetwork& network_;
  std::stop_token stop_;
  const Domain* domain_ = nullptr;
  dual::Solver solver_;
  Certificate certificate_;
  std::vector<dual::Branch> branches_;
  std::vector<Claim> claims_{dual::block_lanes};
};

}  // namespace nir::verifier
