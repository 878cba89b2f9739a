#include "checker/intervals.hpp"

#include <Eigen/Core>

#include "checker/curves.hpp"

namespace nir::recheck {
namespace {

Range product_of(Range x, Range y) {
  Range range{.lower = infinity, .upper = -infinity};
  for (const double left : {x.lower, x.upper}) {
    for (const double right : {y.lower, y.upper}) {
      range = {.lower = std::min(range.lower, product_below(left, right)),
               .upper = std::max(range.upper, -product_below(-left, right))};
    }
  }
  return range;
}

Range relu_of(double slope, Range z) {
  if (slope == 1 || z.lower >= 0) return z;
  const Range left = product_of({.lower = slope, .upper = slope}, z.meet({.upper = 0}));
  return z.upper > 0 ? Range{.lower = left.lower, .upper = std::max(left.upper, z.upper)} : left;
}

}  // namespace

Intervals::Intervals(const Model& model)
    : z(model.neuron_count()), h(model.neuron_count()), row_size(model.neuron_count()), model_(model) {
  if (std::ranges::contains(model.layers, Kind::curve, &Layer::kind)) lines.resize(model.neuron_count());
}

// Then `sign * z` is not negative, however small it is beside the rounding of its sum. A root needs to know that.
bool Intervals::has_no_negative_summand(const Layer& layer, std::size_t neuron, double sign) const {
  bool none = sign * layer.bias(neuron) >= 0;
  layer.for_each_weight(neuron, [&](std::size_t source, double weight) {
    none = none && (weight == 0 || (sign * weight > 0 ? h[source].lower >= 0 : h[source].upper <= 0));
  });
  return none;
}

// Each end is a sum of products, and errs by gamma times the sum of their magnitudes. Weights that are only within a
// relative error of the model's own, such as a ninth, add that share of the same sum.
Range Intervals::sum_of(const Layer& layer, std::size_t neuron) {
  Eigen::Array2d ends = Eigen::Array2d::Constant(layer.bias(neuron));
  Eigen::Array2d sizes = ends.abs();
  std::size_t count = 1;
  layer.for_each_weight(neuron, [&](std::size_t source, double weight) {
    if (weight == 0) return;
    const Eigen::Array2d both = weight * Eigen::Array2d(h[source].lower, h[source].upper);
    const Eigen::Array2d ordered(std::min(both[0], both[1]), std::max(both[0], both[1]));
    ends += ordered;
    sizes += ordered.abs();
    ++count;
  });
  row_size[neuron] = sizes.sum() + tiny;
  const Eigen::Array2d errors = ((gamma(count) + (2 * layer.affine->relative_error)) * sizes) + tiny;
  Range sum{.lower = or_nothing(ends[0] - errors[0]), .upper = -or_nothing(-ends[1] - errors[1])};
  if (sum.lower < 0 && ends[0] >= 0 && has_no_negative_summand(layer, neuron, 1)) sum.lower = 0;
  if (sum.upper > 0 && ends[1] <= 0 && has_no_negative_summand(layer, neuron, -1)) sum.upper = 0;
  return sum;
}

Range Intervals::value_of(const Layer& layer, std::size_t neuron) {
  if (layer.kind == Kind::product)
    return (neuron - layer.first) % 2 == 0 ? product_of(z[neuron], z[neuron + 1]) : Range{0, 0};
  if (layer.kind != Kind::curve) return relu_of(model_.slope[neuron], z[neuron]);
  auto& [slopes, intercepts] = lines[neuron];
  intercepts = {least_on_curve(layer, neuron, 1, slopes[0], z[neuron]),
                -least_on_curve(layer, neuron, -1, -slopes[1], z[neuron])};
  return values_of_curve(layer, neuron, z[neuron]);
}

bool Intervals::update(const Domain& domain, std::size_t layer) {
  for (std::size_t at = current_; at <= layer && at < model_.layers.size(); ++at) {
    const Layer& own = model_.layers[at];
    for (std::size_t neuron = own.first; neuron < own.end(); ++neuron) {
      if (own.kind == Kind::input) {
        z[neuron] = domain.box[neuron];
      } else {
        z[neuron] = domain.z[neuron].meet(own.kind == Kind::affine ? sum_of(own, neuron) : h[model_.argument[neuron]]);
      }
      if (z[neuron].is_empty()) return false;
    }
    if (at == layer) break;
    for (std::size_t neuron = own.first; neuron < own.end(); ++neuron) {
      h[neuron] = value_of(own, neuron);
      if (std::isfinite(h[neuron].magnitude())) largest = std::max(largest, h[neuron].magnitude());
    }
    current_ = at + 1;
  }
  return true;
}

}  // namespace nir::recheck
