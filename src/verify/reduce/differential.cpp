// Differential verification, as in ReluDiff. A layer h' = f(z') is written in terms of its reference, which is an
// earlier layer h = f(z) that computes nearly the same.
//
// With d = z' - k z, the mean value theorem gives h' - k h = f'(t) d for some t. So h' is replaced by k h + s d + e,
// where s is the midpoint of the range of f' and |e| <= max |f' - s| max |d|. The network that results can compute
// whatever the original does, and ordinary bound propagation proves the range of d, one layer after another.
#include "src/verify/reduce/differential.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <ranges>
#include <utility>
#include <variant>
#include <vector>

#include "src/verify/network/curves.hpp"
#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

constexpr int sample_count = 8;
constexpr double largest_misfit = 0.25;  // The limit on |z' - k z|^2 / |z'|^2 over the samples.
constexpr int most_breaks = 16;

using Samples = std::vector<double>;  // A layer's elements, at one sample after another.

/// Two layers of one size, one after the other.
LayerId stacked(Network& network, LayerId top, LayerId bottom) {
  const std::size_t size = network[top].size;
  SparseMap upper = SparseMap::identity(size);
  SparseMap lower = upper;
  upper.row_starts.insert(upper.row_starts.end(), size, size);
  lower.row_starts.insert(lower.row_starts.begin(), size, 0);
  return network.add(2 * size, {.terms = {{.source = top, .map = upper}, {.source = bottom, .map = lower}}});
}

/// Bounds `(f(a) - f(b)) / (a - b)` for all `a` and `b` in a range.
Interval slopes_over(const ElementCurve& curve, Interval z) {
  const CurveRule& rule = curve.rule();
  if (rule.kind == CurveKind::relu) {
    const auto [least, most] =
        std::minmax({z.lower < 0 ? curve.derivative(-1) : 1, z.upper > 0 ? 1 : curve.derivative(-1)});
    return {.lower = least, .upper = most};
  }
  if (!std::isfinite(z.upper - z.lower) || !curve.is_defined(z)) return {};
  std::vector<double> slopes;
  const auto look_beside = [&](double at) {
    for (const double side : {-infinity, infinity}) slopes.push_back(curve.derivative(std::nextafter(at, side)));
  };
  look_beside(z.lower);
  look_beside(z.upper);
  double at = z.lower;
  for (int count = 0; rule.next_break != nullptr && (at = rule.next_break(at)) <= z.upper; ++count) {
    if (count == most_breaks) return {};
    look_beside(at);
  }
  if (!std::ranges::all_of(slopes, [](double slope) { return std::isfinite(slope); })) return {};
  // Far more than the C library's error, and than what a break loses by being a double.
  const auto [least, most] = std::ranges::minmax(slopes);
  const double margin = 0x1p-30 * (1 + std::max(-least, most));
  return {.lower = least - margin, .upper = most + margin};
}

class DifferentialRelaxation {
 public:
  DifferentialRelaxation(const Network& pair, const Box& inputs, const BoundsOptions& options)
      : pair_(pair),
        inputs_(inputs),
        options_(options),
        relaxed_(pair.input_size(), pair.arithmetic()),
        samples_(pair.layers().size()) {
    std::mt19937_64 random(pair.input_size());
    std::vector<double> point(pair.input_size());
    for (int count = 0; count < sample_count && !options.stop.stop_requested(); ++count) {
      for (std::size_t i = 0; i < point.size(); ++i) {
        point[i] = std::lerp(inputs.lower[i], inputs.upper[i], std::uniform_real_distribution()(random));
      }
      for (auto [kept, values] : std::views::zip(samples_, pair.evaluate(point))) kept.append_range(values);
    }
  }

  std::optional<Network> run() && {
    copies_.push_back(Network::input);
    for (const Layer& layer : pair_.layers().subspan(1)) {
      if (options_.stop.stop_requested()) return {};
      copies_.push_back(
          std::visit([&](const auto& operation) { return copy(layer.size, operation); }, layer.operation));
    }
    if (!found_reference_) return {};
    relaxed_.set_output(copies_[pair_.output()]);
    return std::move(relaxed_);
  }

 private:
  /// An activation in whose terms later ones may be written.
  struct Reference {
    layer::Activation activation;
    LayerId result = 0;
    Samples samples;  // Of its source.
  };

  struct Fit {
    const Reference* reference = nullptr;
    double scale = 1;
    double misfit = largest_misfit;
  };

  static LayerId copy(std::size_t, layer::Input) { return Network::input; }

  LayerId copy(std::size_t size, layer::Affine affine) {
    for (auto& term : affine.terms) term.source = copies_[term.source];
    return relaxed_.add(size, std::move(affine));
  }

  LayerId copy(std::size_t, layer::Product product) {
    for (auto& factors : product.factors) std::ranges::for_each(factors, [&](LayerElement& element) { move(element); });
    return relaxed_.add(std::move(product));
  }

  LayerId copy(std::size_t size, layer::Opaque opaque) {
    for (LayerElement& element : opaque.arguments) move(element);
    return relaxed_.add(size, std::move(opaque));
  }

  LayerId copy(std::size_t size, layer::Activation activation) {
    const Samples& samples = samples_[activation.source];
    activation.source = copies_[activation.source];
    if (activation.curve == Curve::quantize) return quantizer(size, activation, samples);
    return add_activation(std::move(activation), samples);
  }

  layer::Affine::Term whole(LayerId source, double scale) const {
    return {.source = source, .map = SparseMap::identity(relaxed_[source].size, scale)};
  }

  void move(LayerElement& element) const { element.layer = static_cast<std::uint32_t>(copies_[element.layer]); }

  // Rounding is noise, and saturation is two ReLUs. The lower one often stands for a ReLU of the float model.
  LayerId quantizer(std::size_t size, const layer::Activation& activation, Samples samples) {
    std::vector<double> lowest;
    std::vector<double> less_lowest;
    std::vector<double> less_highest;
    for (std::size_t i = 0; i < size; ++i) {
      lowest.push_back(activation.parameters[2 * i]);
      less_lowest.push_back(-lowest.back());
      less_highest.push_back(-activation.parameters[(2 * i) + 1]);
    }
    for (std::size_t i = 0; i < samples.size(); ++i) samples[i] -= lowest[i % size];
    const LayerId rounded =
        relaxed_.add(size, {.terms = {whole(activation.source, 1)}, .noise = std::vector(size, 0.5)});
    const auto shifted = [&](const std::vector<double>& shift) {
      return relaxed_.add(size, {.terms = {whole(rounded, 1)}, .bias = shift});
    };
    const LayerId raised = add_activation({.source = shifted(less_lowest)}, samples);
    const LayerId overshoot = relaxed_.add({.source = shifted(less_highest), .curve = Curve::relu});
    return relaxed_.add(size, {.terms = {whole(raised, 1), whole(overshoot, -1)}, .bias = lowest});
  }

  LayerId add_activation(layer::Activation activation, const Samples& samples) {
    const Fit fit = best_fit(activation, samples);
    if (const std::optional<LayerId> relative = fit.reference ? add_relative(fit, activation) : std::nullopt) {
      found_reference_ = true;
      return *relative;
    }
    const LayerId result = relaxed_.add(activation);
    references_.push_back({.activation = std::move(activation), .result = result, .samples = samples});
    return result;
  }

  // A least-squares fit, and only a heuristic: any reference and any positive scale give sound bounds.
  Fit best_fit(const layer::Activation& activation, const Samples& samples) const {
    Fit best;
    const CurveKind kind = rule_of(activation.curve).kind;
    for (const Reference& reference : references_) {
      if (kind == CurveKind::step || reference.activation.curve != activation.curve ||
          reference.activation.parameters != activation.parameters || reference.samples.size() != samples.size()) {
        continue;
      }
      const auto dot = [](const Samples& left, const Samples& right) {
        return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
      };
      const double mixed = dot(reference.samples, samples);
      const double square = dot(reference.samples, reference.samples);
      const double scale = kind == CurveKind::relu ? mixed / square : 1;  // Only a ReLU commutes with scaling.
      const double misfit = 1 + (scale * ((scale * square) - (2 * mixed)) / dot(samples, samples));
      if (scale > 0 && std::isnormal(scale) && misfit < best.misfit) {
        best = {.reference = &reference, .scale = scale, .misfit = misfit};
      }
    }
    return best;
  }

  std::optional<LayerId> add_relative(const Fit& fit, const layer::Activation& activation) {
    const std::size_t size = relaxed_[activation.source].size;
    const LayerId reference_z = fit.reference->activation.source;
    const LayerId gap = relaxed_.add(size, {.terms = {whole(activation.source, 1), whole(reference_z, -fit.scale)}});
    relaxed_.set_output(stacked(relaxed_, gap, reference_z));
    const Box ranges = compute_bounds(relaxed_, inputs_, options_).output;

    std::vector<double> slopes;
    std::vector<double> noise;
    for (std::size_t i = 0; i < size; ++i) {
      const Interval d{.lower = std::min(ranges.lower[i], 0.0), .upper = std::max(ranges.upper[i], 0.0)};
      const Interval z{.lower = fit.scale * ranges.lower[size + i], .upper = fit.scale * ranges.upper[size + i]};
      const double largest_gap = std::max(-d.lower, d.upper);
      const double rounding = (sum_error(2) * (std::max(-z.lower, z.upper) + largest_gap)) + underflow_error;
      const Interval chords = slopes_over(
          curve_of(activation, i), {.lower = z.lower + d.lower - rounding, .upper = z.upper + d.upper + rounding});
      slopes.push_back(std::midpoint(chords.lower, chords.upper));
      const double spread = std::max(chords.upper - slopes.back(), slopes.back() - chords.lower);
      noise.push_back(spread == 0 ? 0 : (spread * largest_gap * (1 + sum_error(2))) + underflow_error);
      if (!std::isfinite(rounding) || !std::isfinite(slopes.back()) || !std::isfinite(noise.back())) return {};
    }
    return relaxed_.add(size, {.terms = {whole(fit.reference->result, fit.scale), {gap, SparseMap::diagonal(slopes)}},
                               .noise = std::move(noise)});
  }

  const Network& pair_;
  const Box& inputs_;
  const BoundsOptions& options_;
  Network relaxed_;
  std::vector<Samples> samples_;  // By layer of the pair.
  std::vector<LayerId> copies_;   // The same.
  std::vector<Reference> references_;
  bool found_reference_ = false;
};

}  // namespace

std::optional<Network> relax_differentially(const Network& pair, const Box& inputs, const BoundsOptions& options) {
  return DifferentialRelaxation(pair, inputs, options).run();
}

}  // namespace nir::verifier
