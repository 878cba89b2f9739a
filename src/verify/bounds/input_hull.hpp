#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "src/verify/bounds/relaxation.hpp"
#include "src/verify/network/products.hpp"

namespace nir::verifier {

/// A chord meets its ReLU only at two corners of the box. Where the ReLU reads the inputs themselves, there are other
/// linear bounds that meet it at the same corners and are closer at others (Anderson et al., 2020). This swaps the
/// chords of a finished backward pass for those linear bounds that cancel most of its weights on the inputs. It does
/// the same for a quantizer that saturates below.
class InputHull {
 public:
  explicit InputHull(const Relaxation& relaxation);

  /// The layer that it works on, or zero if there is none.
  std::size_t layer() const { return layer_; }

  /// To be called when the relaxation has changed.
  void forget_ranges() { measured_ = false; }

  /// Takes the coefficients on the layer's `h`, before a pass substitutes it.
  void start(std::size_t width, std::span<const Neuron> reached, const Lanes* coefficients);

  /// Leaves out a neuron for which one lane has a range or an objective of its own.
  void exempt(Neuron neuron, std::size_t lane) { set_lane(&coefficients_[neuron * width_], lane, 0); }

  /// Replaces each lane's linear bound by one with a higher minimum, if it finds one. The pass must have left
  /// `multipliers` on the layer's `z`, and have counted no more than the least `a * h - m * z` over each range of `z`.
  void raise(const Box& z, const Lanes* multipliers, Lanes* weights, std::span<Lanes> constants);

 private:
  using Block = std::array<Lanes, max_block_width>;

  /// The slopes of `a * h - m * z` below and above zero. Both are zero unless it has a peak there.
  struct Tent {
    Lanes rising;
    Lanes falling;
  };

  /// Where the ReLU that is a neuron, or lies above it, bends. `first` and `last` are points of the neuron in its
  /// range.
  struct Kink {
    struct Point {
      double z = 0;
      double h = 0;
    };

    double z = 0;
    double h = 0;
    double slope_before = 0;
    Point first;
    Point last;
  };

  Kink kink_of(Neuron neuron, Interval z) const;
  void measure(const Box& z);
  void select();
  Tent tent(Neuron neuron, std::size_t vector) const;
  void choose_scales();
  void choose_point(const Lanes* weights);
  void sum_by_input(const FusedTerm& term, const std::vector<Lanes>& from, std::vector<Lanes>& to) const;
  Block intercepts(const Box& z) const;

  const Relaxation* relaxation_;
  const FusedLayer* at_ = nullptr;
  std::size_t layer_ = 0;
  std::optional<FusedTerm> magnitudes_;  // Of the layer's weights.

  bool measured_ = false;
  std::vector<Neuron> reached_;
  std::vector<bool> is_unstable_;
  std::vector<Kink> kinks_;
  std::vector<double> centre_;  // Of each `z` over the box, less its kink.
  std::vector<double> radius_;

  std::size_t width_ = 1;
  const Lanes* multipliers_ = nullptr;
  std::vector<Neuron> neurons_;
  std::vector<Neuron> inputs_;
  // By neuron; input_hull.cpp has the formulas.
  std::vector<Lanes> coefficients_;  // a
  std::vector<Lanes> scale_;         // q
  std::vector<Lanes> tilt_;          // d
  std::vector<Lanes> shift_;         // P
  // By input.
  std::vector<Lanes> point_;   // y
  std::vector<Lanes> offset_;  // r y
  std::vector<Lanes> room_;    // sum(q |w|)
  std::vector<Lanes> tilted_;  // sum(d w)
};

}  // namespace nir::verifier
