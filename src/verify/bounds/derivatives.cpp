#include "src/verify/bounds/derivatives.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <ranges>
#include <utility>

#include "src/verify/network/entries.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/network/traversal.hpp"

namespace nir::verifier {
namespace {

/// No end or weight but zero is smaller than this, so that no product underflows.
constexpr double least_size = 1e-140;
/// That of the curves' own relaxations.
constexpr double library_error = 0x1p-40;
constexpr int most_breaks = 16;
constexpr Interval zero{.lower = 0, .upper = 0};
constexpr Interval one{.lower = 1, .upper = 1};

double below(double value, double error) {
  const double end = value - error;
  if (std::isnan(end)) return -infinity;
  if (std::abs(end) >= least_size) return std::min(end, std::numeric_limits<double>::max());
  return end < 0 ? -least_size : 0;
}

Interval outwards(Interval range, double relative_error) {
  const auto lowered = [&](double end) { return below(end, relative_error * std::abs(end)); };
  return {.lower = lowered(range.lower), .upper = -lowered(-range.upper)};
}

bool is_zero(Interval range) { return range.lower == 0 && range.upper == 0; }
Interval hull(Interval a, Interval b) {
  return {.lower = std::min(a.lower, b.lower), .upper = std::max(a.upper, b.upper)};
}

bool never_falls(const CurveRule& rule) {
  constexpr std::array names{"sigmoid", "tanh", "exp", "erf", "atan", "softplus", "softsign", "sinh", "asinh"};
  return std::ranges::contains(names, rule.name);
}

Interval slopes_of(const ElementCurve& curve, Interval z) {
  if (!(z.lower <= z.upper) || !curve.is_defined(z)) return {};
  const CurveRule& rule = curve.rule();
  if (rule.kind == CurveKind::step) return curve.value(z.lower) == curve.value(z.upper) ? zero : Interval{.lower = 0};
  if (rule.kind == CurveKind::relu) {
    const Interval before = outwards({.lower = curve.derivative(-1), .upper = curve.derivative(-1)}, 0);
    if (z.upper <= 0) return before;
    return z.lower >= 0 ? one : hull(before, one);
  }
  // The derivative is monotone between the breaks, at which it may jump.
  Interval slopes{.lower = infinity, .upper = -infinity};
  const auto take = [&](double at) {
    const double slope = curve.derivative(at);
    const double error = (library_error * (std::abs(slope) + (rule.cancels ? 1 : 0))) + underflow_error;
    slopes = hull(slopes, {.lower = below(slope, error), .upper = -below(-slope, error)});
  };
  for (auto [at, breaks] = std::pair(z.lower, 0);; ++breaks) {
    if (breaks > most_breaks || !std::isfinite(at)) return {};
    const double end = std::min(z.upper, rule.next_break == nullptr ? infinity : rule.next_break(at));
    for (const double point : {at, std::nextafter(at, end), std::nextafter(end, at), end}) take(point);
    if (end >= z.upper) break;
    at = end;
  }
  if (never_falls(rule)) slopes.lower = std::max(0.0, slopes.lower);
  return slopes;
}

bool has_tiny_weight(const layer::Affine& affine) {
  bool found = false;
  for (const auto& term : affine.terms) {
    for (std::size_t row = 0; row < row_count(term.map); ++row) {
      for_each_entry(term.map, row, [&](std::size_t, double weight) {
        found = found || (weight != 0 && std::abs(weight) < least_size);
      });
    }
  }
  return found;
}

}  // namespace

Interval operator+(Interval left, Interval right) {
  if (is_zero(left)) return right;
  return outwards({.lower = left.lower + right.lower, .upper = left.upper + right.upper}, sum_error(0));
}

Interval operator*(Interval left, Interval right) {
  if (right.lower == right.upper && (right.lower == 0 || right.lower == 1)) return right.lower == 0 ? zero : left;
  left = outwards(left, 0);
  right = outwards(right, 0);
  const auto times = [](double a, double b) { return a == 0 || b == 0 ? 0 : a * b; };
  const auto [least, most] = std::minmax({times(left.lower, right.lower), times(left.lower, right.upper),
                                          times(left.upper, right.lower), times(left.upper, right.upper)});
  return outwards({.lower = least, .upper = most}, sum_error(0));
}

FusedNetwork fuse_for_gradients(const Network& network) {
  const auto is_product = [](const Layer& layer) { return std::holds_alternative<layer::Product>(layer.operation); };
  return fuse(network,
              std::ranges::any_of(network.layers(), is_product) ? Fusion::keep_every_layer : Fusion::merge_layers);
}

GradientBounder::GradientBounder(const Network& network, const FusedNetwork& fused, std::stop_token stop)
    : network_(network),
      fused_(fused),
      sweep_(fused, 1, std::move(stop)),
      is_usable_(fused.finite && !has_opaque_layer(network)) {
  const std::vector<LayerId> last = last_readers(network);
  LayerId furthest = 0;
  for (const auto& [id, layer] : std::views::enumerate(network.layers())) {
    is_bottleneck_.push_back(std::cmp_less_equal(furthest, id));
    furthest = std::max(furthest, last[id]);
    const bool is_product = std::holds_alternative<layer::Product>(layer.operation);
    slopes_.emplace_back(is_product ? 2 * layer.size : layer.size);
    widths_.emplace_back(layer.size);
    losses_.emplace_back(layer.size);
    adjoints_.emplace_back(layer.size);
    const auto* affine = std::get_if<layer::Affine>(&layer.operation);
    if (affine != nullptr && (!affine->is_certain() || has_tiny_weight(*affine))) is_usable_ = false;
  }
}

void GradientBounder::set_domain(Domain& domain) {
  const Box& z = domain.pre_activations;
  is_defined_ = sweep_.run(domain, {.by_crown = Sweep::every_unstable}) && is_defined(fused_, z);
  const auto value_of = [&](LayerElement element) {
    if (element.layer == Network::input) {
      return Interval{domain.inputs.lower[element.index], domain.inputs.upper[element.index]};
    }
    return range_after_curve(fused_.layers.at(fused_.layer_of[element.layer]), element.index, z);
  };
  for (const auto& [id, layer] : std::views::enumerate(network_.layers())) {
    for (std::size_t i = 0; is_defined_ && is_usable_ && i < layer.size; ++i) {
      if (const auto* product = std::get_if<layer::Product>(&layer.operation)) {
        for (const std::size_t side : {0UZ, 1UZ}) slopes_[id][(2 * i) + side] = value_of(product->factors[i][1 - side]);
      } else if (const auto* activation = std::get_if<layer::Activation>(&layer.operation)) {
        const std::size_t own = fused_.layer_of[id];
        // One that no output depends on is not there.
        const Interval range = own > 0 && own < fused_.layers.size() ? range_of(fused_.layers[own], i, z) : Interval{};
        slopes_[id][i] = slopes_of(curve_of(*activation, i), range);
        widths_[id][i] = range.upper - range.lower;
      }
    }
  }
}

void GradientBounder::set_point(std::span<const double> point) {
  const std::vector<std::vector<double>> values = network_.evaluate(point);
  const auto exactly = [](double value) { return Interval{.lower = value, .upper = value}; };
  is_defined_ = true;
  for (const auto& [id, layer] : std::views::enumerate(network_.layers())) {
    for (std::size_t i = 0; i < layer.size; ++i) {
      if (const auto* product = std::get_if<layer::Product>(&layer.operation)) {
        for (const std::size_t side : {0UZ, 1UZ}) {
          const LayerElement other = product->factors[i][1 - side];
          slopes_[id][(2 * i) + side] = exactly(values[other.layer][other.index]);
        }
      } else if (const auto* activation = std::get_if<layer::Activation>(&layer.operation)) {
        slopes_[id][i] = slopes_of(curve_of(*activation, i), exactly(values[activation->source][i]));
      }
    }
  }
}

// The error of each end is relative to the magnitudes of its own terms, so that terms of one sign keep it.
void GradientBounder::through_affine(LayerId id, const layer::Affine& affine) {
  for (const auto& [source, map] : affine.terms) {
    const std::size_t size = network_[source].size;
    sums_.assign(4 * size, 0);
    double* const lower = sums_.data();
    double* const upper = lower + size;
    double* const lower_size = upper + size;
    double* const upper_size = lower_size + size;
    std::size_t entries = 0;  // No sum has more.
    for (const auto [row, adjoint] : std::views::enumerate(adjoints_[id])) {
      if (is_zero(adjoint)) continue;
      // Only an infinite end needs the test, which keeps a dense row from being vectorised.
      const auto add = [&]<bool IsFinite>(std::size_t column, double weight) {
        if (!IsFinite && weight == 0) return;
        const double least = std::min(weight * adjoint.lower, weight * adjoint.upper);
        const double most = std::max(weight * adjoint.lower, weight * adjoint.upper);
        lower[column] += least;
        lower_size[column] += std::abs(least);
        upper[column] += most;
        upper_size[column] += std::abs(most);
      };
      const auto* dense = std::get_if<DenseMap>(&map);
      if (dense != nullptr && std::isfinite(adjoint.upper - adjoint.lower)) {
        const double* weights = &dense->weights[static_cast<std::size_t>(row) * size];
        for (std::size_t column = 0; column < size; ++column) add.operator()<true>(column, weights[column]);
        ++entries;
      } else {
        for_each_entry(map, static_cast<std::size_t>(row), [&](std::size_t column, double weight) {
          add.operator()<false>(column, weight);
          ++entries;
        });
      }
    }
    const double rate = sum_error(entries) + (2 * affine.relative_error);
    for (std::size_t i = 0; i < size; ++i) {
      adjoints_[source][i] = adjoints_[source][i] + Interval{.lower = below(lower[i], rate * lower_size[i]),
                                                             .upper = -below(-upper[i], rate * upper_size[i])};
    }
  }
}

// What multiplies the whole gradient, such as the slope of a final Sigmoid, must not be counted anew on each path.
void GradientBounder::pull_out_bottleneck(LayerId id) {
  std::vector<Interval>& adjoints = adjoints_[id];
  if (!is_bottleneck_[id] || std::ranges::count_if(adjoints, is_zero) + 1 != std::ssize(adjoints)) return;
  factor_ = factor_ * std::exchange(*std::ranges::find_if_not(adjoints, is_zero), one);
}

void GradientBounder::backward(std::span<const Interval> weights) {
  for (std::vector<Interval>& adjoints : adjoints_) std::ranges::fill(adjoints, zero);
  std::ranges::transform(weights, adjoints_[network_.output()].begin(),
                         [](Interval weight) { return outwards(weight, 0); });
  factor_ = one;
  for (LayerId id = network_.output(); id > Network::input; --id) {
    pull_out_bottleneck(id);
    const Layer& layer = network_[id];
    if (const auto* affine = std::get_if<layer::Affine>(&layer.operation)) {
      through_affine(id, *affine);
      continue;
    }
    const auto add = [&](Interval& to, std::size_t i, Interval slopes) {
      if (!is_zero(adjoints_[id][i])) to = to + (adjoints_[id][i] * slopes);
      losses_[id][i] = slopes.upper > slopes.lower ? std::min(magnitude_of(adjoints_[id][i]), 1e30) *
                                                         std::min(slopes.upper - slopes.lower, 1e30)
                                                   : 0;
    };
    for (std::size_t i = 0; i < layer.size; ++i) {
      if (const auto* product = std::get_if<layer::Product>(&layer.operation)) {
        for (const auto [side, factor] : std::views::enumerate(product->factors[i])) {
          add(adjoints_[factor.layer][factor.index], i, slopes_[id][(2 * i) + side]);
        }
      } else {
        add(adjoints_[std::get<layer::Activation>(layer.operation).source][i], i, slopes_[id][i]);
      }
    }
  }
}

GradientBounder::Gradients GradientBounder::gradients(std::span<const std::vector<Interval>> functions) {
  Gradients found(functions.size(), std::vector<Interval>(network_.input_size()));
  for (auto [gradient, weights] : std::views::zip(found, functions)) {
    if (!is_usable_ || !is_defined_) break;
    backward(weights);
    for (auto [range, adjoint] : std::views::zip(gradient, adjoints_.front())) range = factor_ * adjoint;
  }
  return found;
}

// A slope in the first layer counts only once for each input. It only blurs what holds of several inputs together, so
// that layer comes last, and only if little is left of it.
Interval* GradientBounder::dearest_kink() {
  constexpr std::ptrdiff_t few = 3;
  Interval* in_first = nullptr;
  Interval* dearest = nullptr;
  double most = 0;
  bool is_first = true;
  for (const auto& [id, layer] : std::views::enumerate(network_.layers())) {
    const auto* activation = std::get_if<layer::Activation>(&layer.operation);
    if (activation == nullptr || std::ranges::all_of(adjoints_[id], is_zero)) continue;
    const auto loss = std::ranges::max_element(losses_[id]);
    Interval* const kink = *loss > 0 && is_relu(*activation) ? &slopes_[id][loss - losses_[id].begin()] : nullptr;
    if (std::exchange(is_first, false)) {
      if (std::ssize(losses_[id]) - std::ranges::count(losses_[id], 0) <= few) in_first = kink;
    } else if (kink != nullptr && *loss > most) {
      dearest = kink;
      most = *loss;
    }
  }
  return dearest == nullptr ? in_first : dearest;
}

bool GradientBounder::in_every_phase(std::span<const std::vector<Interval>> functions, std::size_t depth,
                                     const std::function<bool(const Gradients&, bool)>& accepts) {
  const Gradients found = gradients(functions);
  Interval* const kink = depth > 0 && is_usable_ && is_defined_ ? dearest_kink() : nullptr;
  if (accepts(found, kink == nullptr)) return true;
  if (kink == nullptr) return false;
  const Interval whole = *kink;
  const bool holds = std::ranges::all_of(std::array{whole.lower, whole.upper}, [&](double slope) {
    *kink = {.lower = slope, .upper = slope};
    return in_every_phase(functions, depth - 1, accepts);
  });
  *kink = whole;
  return holds;
}

// Each neuron's loss is shared among the inputs by how much they widen its range.
std::size_t GradientBounder::loosest_input(const Box& box) const {
  std::vector<std::vector<double>> shares;
  for (const Layer& layer : network_.layers()) shares.emplace_back(layer.size);
  for (LayerId id = network_.output(); id > Network::input && is_usable_ && is_defined_; --id) {
    const Layer& layer = network_[id];
    for (std::size_t i = 0; i < layer.size; ++i) {
      const double share = shares[id][i];
      if (const auto* affine = std::get_if<layer::Affine>(&layer.operation)) {
        for (const auto& [source, map] : affine->terms) {
          if (share > 0) {
            for_each_entry(
                map, i, [&](std::size_t column, double weight) { shares[source][column] += share * std::abs(weight); });
          }
        }
      } else if (const auto* activation = std::get_if<layer::Activation>(&layer.operation)) {
        shares[activation->source][i] +=
            (share * std::min(magnitude_of(slopes_[id][i]), 1e6)) + (losses_[id][i] / (widths_[id][i] + 1e-30));
      } else {
        for (const LayerElement factor : std::get<layer::Product>(layer.operation).factors[i]) {
          shares[factor.layer][factor.index] += share + losses_[id][i];
        }
      }
    }
  }
  const auto score = [&](std::size_t i) {
    return (std::min(shares.front()[i], 1e200) + 1e-100) * (box.upper[i] - box.lower[i]);
  };
  return std::ranges::max(std::views::iota(0UZ, box.lower.size()), {}, score);
}

}  // namespace nir::verifier
