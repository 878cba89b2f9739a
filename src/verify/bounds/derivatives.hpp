#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <stop_token>
#include <vector>

#include <nir/network.hpp>

#include "src/verify/bounds/sweep.hpp"

namespace nir::verifier {

// Interval arithmetic that rounds outwards, but never across zero. A flat region then has a slope of exactly zero.
Interval operator+(Interval left, Interval right);
Interval operator*(Interval left, Interval right);

/// Bounds gradients over a box: CROWN gives each neuron's range, and so its slopes, and the chain rule is taken back
/// in intervals. Along any line in the box, the network changes by the integral of some gradient within the bounds.
/// Each thread needs its own.
class GradientBounder {
 public:
  /// The network must be real, and `fused` its `fuse_for_gradients`.
  GradientBounder(const Network& network, const FusedNetwork& fused, std::stop_token stop);

  /// Tightens the domain's ranges. Later gradients are over its box.
  void set_domain(Domain& domain);
  /// The same for one point, without the allowance for rounding. It proves nothing.
  void set_point(std::span<const double> point);

  using Gradients = std::vector<std::vector<Interval>>;

  /// Each function is a weight for every output. Its gradient is by input.
  Gradients gradients(std::span<const std::vector<Interval>> functions);

  /// Whether `accepts(gradients, is_last)` holds in every phase of the ReLUs. Where it does not, the two phases of the
  /// one that costs most are taken apart, up to so many deep. That is enough, as a gradient is linear in each slope.
  bool in_every_phase(std::span<const std::vector<Interval>> functions, std::size_t depth,
                      const std::function<bool(const Gradients&, bool)>& accepts);

  /// The input whose range does most to widen the last gradient.
  std::size_t loosest_input(const Box& box) const;

 private:
  void backward(std::span<const Interval> weights);
  Interval* dearest_kink();
  void through_affine(LayerId id, const layer::Affine& affine);
  void pull_out_bottleneck(LayerId id);

  const Network& network_;
  const FusedNetwork& fused_;
  Sweep sweep_;
  bool is_usable_ = true;
  bool is_defined_ = true;
  std::vector<bool> is_bottleneck_;  // By layer: whether no later layer reads an earlier one.
  // By layer and element.
  std::vector<std::vector<Interval>> slopes_;  // Of an activation, or for a product the ranges of its factors.
  std::vector<std::vector<double>> widths_;    // Of an activation's argument.
  std::vector<std::vector<Interval>> adjoints_;
  std::vector<std::vector<double>> losses_;  // What a neuron's own range of slopes adds to the widths.
  Interval factor_;                          // Of all adjoints.
  std::vector<double> sums_;
};

FusedNetwork fuse_for_gradients(const Network& network);

}  // namespace nir::verifier
