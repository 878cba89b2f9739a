#pragma once

#include <cstddef>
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

  /// Of a weighted sum of the outputs, by input. The two phases of up to so many ReLUs are taken one at a time.
  std::vector<Interval> gradient(std::span<const Interval> weights, std::size_t phases = 0);

  /// The input whose range does most to widen the last gradient.
  std::size_t loosest_input(const Box& box) const;

 private:
  void backward(std::span<const Interval> weights);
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
