#pragma once

#include <array>
#include <vector>

#include "checker/domain.hpp"
#include "checker/model.hpp"

namespace nir::recheck {

/// Interval bound propagation (IBP) over a domain, met with the domain's own ranges. All vectors are by neuron.
class Intervals {
 public:
  /// `below <= f(z) <= above`, each as `slope * z + intercept`. Index 0 is the line below.
  struct Lines {
    std::array<double, 2> slopes{};
    std::array<double, 2> intercepts{};
  };

  explicit Intervals(const Model& model);

  /// To be called when the domain has changed at this layer. Layer 0 is its box.
  void outdate(std::size_t layer) { current_ = std::min(current_, layer); }

  /// Brings the layers before `layer` up to date, and the `z` of that one. Returns false if a range is empty.
  bool update(const Domain& domain, std::size_t layer);

  std::vector<Range> z;
  std::vector<Range> h;
  std::vector<double> row_size;  ///< Of an affine neuron: at least `|bias| + sum(|weight| |h|)`.
  std::vector<Lines> lines;      ///< Of a curve. The proof gives the slopes, and the intercepts follow from them.
  double largest = 0;            ///< No finite end of an `h` has had a greater magnitude.

 private:
  Range sum_of(const Layer& layer, std::size_t neuron);
  bool has_no_negative_summand(const Layer& layer, std::size_t neuron, double sign) const;
  Range value_of(const Layer& layer, std::size_t neuron);

  const Model& model_;
  std::size_t current_ = 0;
};

}  // namespace nir::recheck
