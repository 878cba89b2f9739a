#pragma once

#include <Eigen/Core>

#include "checker/curves.hpp"
#include "checker/domain.hpp"

namespace nir::recheck {

/// Interval bound propagation (IBP) over a domain, met with the domain's own ranges. All vectors are by neuron.
class Intervals {
 public:
  explicit Intervals(const Model& model) : z(model.neuron_count()), h(z), row_size(z.size()), model_(model) {
    if (std::ranges::contains(model.layers, Kind::curve, &Layer::kind)) lines.resize(z.size());
  }

  /// To be called when the domain has changed at this layer. Layer 0 is its box.
  void outdate(std::size_t layer) { current_ = std::min(current_, layer); }

  /// Brings the layers before `last` up to date, and the `z` of that one. Returns false if a range is empty.
  bool update(const Domain& domain, std::size_t last = SIZE_MAX) {
    for (; current_ <= last && current_ < model_.layers.size(); ++current_) {
      const Layer& layer = model_.layers[current_];
      for (std::size_t n = layer.first; n < layer.end; ++n) {
        const Range given = layer.kind == Kind::input ? domain.box[n] : h[model_.argument[n]];
        z[n] = domain.z[n].meet(layer.kind == Kind::affine ? sum_of(layer, n) : given);
        if (z[n].is_empty()) return false;
      }
      if (current_ == last) break;
      for (std::size_t n = layer.first; n < layer.end; ++n) {
        h[n] = value_of(layer, n);
        if (h[n].magnitude() < infinity) largest = std::max(largest, h[n].magnitude());
      }
    }
    return true;
  }

  /// `slope * z + intercept`, below a curve and above it. The proof gives the slopes, and the intercepts follow.
  struct Lines {
    std::array<double, 2> slopes{};
    std::array<double, 2> intercepts{};
  };

  std::vector<Range> z;
  std::vector<Range> h;
  std::vector<double> row_size;  ///< Of an affine neuron: at least `|bias| + sum(|weight| |h|)`.
  std::vector<Lines> lines;
  double largest = 0;  ///< No finite `h` has had a greater magnitude.

 private:
  // Each end is a sum of products, and errs by gamma times the sum of their magnitudes. Weights that are only within a
  // relative error of the model's own, such as a ninth, add that share of the same sum.
  Range sum_of(const Layer& layer, std::size_t n) {
    Eigen::Array2d ends = Eigen::Array2d::Constant(layer.bias(n));
    Eigen::Array2d sizes = ends.abs();
    std::size_t count = 1;
    layer.for_each_weight(n, [&](std::size_t source, double weight) {
      if (weight == 0) return;
      const Eigen::Array2d both = weight * Eigen::Array2d(h[source].lower, h[source].upper);
      const Eigen::Array2d ordered(std::min(both[0], both[1]), std::max(both[0], both[1]));
      ends += ordered;
      sizes += ordered.abs();
      ++count;
    });
    row_size[n] = sizes.sum() + tiny;
    const Eigen::Array2d errors = ((gamma(count) + (2 * layer.affine->relative_error)) * sizes) + tiny;
    const Range sum{or_nothing(ends[0] - errors[0]), -or_nothing(-ends[1] - errors[1])};
    const bool lost_sign = (sum.lower < 0 && ends[0] >= 0) || (sum.upper > 0 && ends[1] <= 0);
    if (!lost_sign) return sum;
    // Rounding must not cost a sum the sign that all its summands have: a root needs to know it.
    Range summands{layer.bias(n), layer.bias(n)};
    layer.for_each_weight(n, [&](std::size_t from, double by) { summands = summands.join(product_of(by, h[from])); });
    return sum.meet({summands.lower >= 0 ? 0 : -infinity, summands.upper <= 0 ? 0 : infinity});
  }

  Range value_of(const Layer& layer, std::size_t n) {
    if (layer.kind == Kind::product) {
      if ((n - layer.first) % 2 == 1) return {0, 0};
      return product_of(z[n].lower, z[n + 1]).join(product_of(z[n].upper, z[n + 1]));
    }
    if (layer.kind == Kind::curve) {
      lines[n].intercepts = {TiltedCurve(layer, n, 1, lines[n].slopes[0]).least(z[n]),
                             -TiltedCurve(layer, n, -1, -lines[n].slopes[1]).least(z[n])};
      return values_of_curve(layer, n, z[n]);
    }
    if (model_.slope[n] == 1 || z[n].lower >= 0) return z[n];
    return product_of(model_.slope[n], z[n].meet({.upper = 0}))
        .join({infinity, z[n].upper > 0 ? z[n].upper : -infinity});
  }

  const Model& model_;
  std::size_t current_ = 0;  // The first layer that is out of date.
};

}  // namespace nir::recheck
