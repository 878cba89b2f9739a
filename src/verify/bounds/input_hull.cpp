#include "src/verify/bounds/input_hull.hpp"

#include <algorithm>
#include <cmath>

#include "src/verify/network/entries.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/tuning.hpp"

// Let the box have centre `c` and radii `r`, let `z = w.x + b`, and let `F(z) = a * h - m * z` be a tent: the smaller
// of `rising * z` and `falling * z`. Choose a point `y` of the cube from -1 to 1, a tilt `d` and a scale `q >= 0` that
// is at most `rising + d` and `-falling - d`. With `R = sum(|w| r)` and the shift `P = sum(w r y)`, the function
// `F - sum((q |w| y - d w) (x - c))` is then nowhere in the box below both of
//
//     rising * z(c) - (rising + d) R + q P        falling * z(c) + (falling + d) R - q P
//
// With `d = q P / R` these are the values of `F` at the ends of its range, so that the new weights cost nothing.
// Here `z` and `h` are measured from the neuron's kink.
namespace nir::verifier {
namespace {

/// Keeps `P / R` away from -1 and 1, where `q` would be a quotient by zero.
constexpr double most_relative_shift = 0.999;

}  // namespace

InputHull::InputHull(const Relaxation& relaxation) : relaxation_(&relaxation) {
  const std::vector<FusedLayer>& layers = relaxation.network().layers;
  const auto found = std::ranges::find_if(layers, [](const FusedLayer& layer) {
    if (layer.terms.size() != 1 || layer.terms.front().source != 0) return false;
    if (layer.kind != LayerKind::relu) return layer.kind == LayerKind::curve && layer.curve == Curve::quantize;
    return std::ranges::any_of(std::span(layer.slope_below_zero).first(layer.size),
                               [](double slope) { return slope != 1; });
  });
  if (found == layers.end()) return;
  at_ = &*found;
  layer_ = static_cast<std::size_t>(found - layers.begin());
}

void InputHull::start(std::size_t width, std::span<const Neuron> reached, const Lanes* coefficients) {
  width_ = width;
  reached_.assign_range(reached);
  coefficients_.resize(at_->size * max_block_width);
  for (const Neuron neuron : reached) {
    std::copy_n(coefficients + (neuron * width), width, &coefficients_[neuron * width]);
  }
}

// A quantizer is nowhere above the ReLU that starts half a step before its least code, and touches it at each jump.
InputHull::Kink InputHull::kink_of(Neuron neuron, Interval z) const {
  const ElementCurve curve = at_->curve_of(neuron);
  if (at_->kind == LayerKind::relu) {
    const double slope = at_->slope_below_zero[neuron];
    return {.slope_before = slope, .first = {.z = z.lower, .h = slope * z.lower}, .last = {.z = z.upper, .h = z.upper}};
  }
  const double least = curve.limited(-infinity);
  const double last = std::max(z.lower, std::min(z.upper, std::nextafter(curve.value(z.upper) - 0.5, infinity)));
  return {.z = least - 0.5,
          .h = least,
          .first = {.z = z.lower, .h = curve.value(z.lower)},
          .last = {.z = last, .h = curve.value(last)}};
}

void InputHull::measure(const Box& z) {
  const FusedTerm& term = at_->terms.front();
  if (!magnitudes_) {
    magnitudes_.emplace(term.source, absolute(term.map));
    kinks_.resize(at_->size);
    centre_.resize(at_->size);
    radius_.resize(at_->size);
    for (auto* block : {&scale_, &tilt_, &shift_}) block->resize(at_->size * max_block_width);
    for (auto* block : {&point_, &offset_, &room_, &tilted_}) {
      block->resize(relaxation_->network().input_size() * max_block_width);
    }
  }
  is_unstable_.assign(at_->size, false);
  for (Neuron neuron = 0; neuron < at_->size; ++neuron) {
    const auto [lower, upper] = range_of(*at_, neuron, z);
    const Kink& kink = kinks_[neuron] = kink_of(neuron, {.lower = lower, .upper = upper});
    const bool is_unstable = lower < kink.z && kink.z < upper;
    if (!is_unstable) continue;
    double centre = at_->bias[neuron] - kink.z;
    double radius = 0;
    for_each_entry(term.map, neuron, [&](std::size_t input, double weight) {
      centre += weight * relaxation_->centre(0)[input];
      radius += std::abs(weight) * relaxation_->radius(0)[input];
    });
    centre_[neuron] = centre;
    radius_[neuron] = radius;
    is_unstable_[neuron] = radius > 0 && upper - lower > 2 * tuning::crown::least_width_for_hull * radius;
  }
  measured_ = true;
}

InputHull::Tent InputHull::tent(Neuron neuron, std::size_t vector) const {
  const Lanes a = coefficients_[(neuron * width_) + vector];
  const Lanes m = multipliers_[(neuron * width_) + vector];
  const Lanes rising = (a * kinks_[neuron].slope_before) - m;
  const Lanes falling = a - m;
  const auto is_tent = (rising > 0) & (falling < 0);
  return {.rising = is_tent ? rising : Lanes{}, .falling = is_tent ? falling : Lanes{}};
}

void InputHull::select() {
  neurons_.clear();
  for (const Neuron neuron : reached_) {
    if (!is_unstable_[neuron]) continue;
    Lanes steepest{};
    for (std::size_t v = 0; v < width_; ++v) steepest = larger(steepest, tent(neuron, v).rising);
    if (all_zero(steepest)) continue;
    neurons_.push_back(neuron);
    std::fill_n(&shift_[neuron * width_], width_, Lanes{});
  }
  reached_columns(at_->terms.front(), neurons_, inputs_);
}

void InputHull::sum_by_input(const FusedTerm& term, const std::vector<Lanes>& from, std::vector<Lanes>& to) const {
  multiply_transposed(
      term,
      BlockProduct{.width = width_, .from = from.data(), .sources = neurons_, .to = to.data(), .targets = inputs_});
}

// The largest `q = min(rising / (1 - P / R), -falling / (1 + P / R))`, its `d = q P / R`, and each `sum(q |w|)`.
void InputHull::choose_scales() {
  for (const Neuron neuron : neurons_) {
    for (std::size_t v = 0; v < width_; ++v) {
      const std::size_t at = (neuron * width_) + v;
      const auto [rising, falling] = tent(neuron, v);
      const Lanes relative_shift = smaller(larger(broadcast(-most_relative_shift), shift_[at] / radius_[neuron]),
                                           broadcast(most_relative_shift));
      scale_[at] = smaller(rising / (1 - relative_shift), -falling / (1 + relative_shift));
      tilt_[at] = scale_[at] * relative_shift;
    }
  }
  sum_by_input(*magnitudes_, scale_, room_);
}

// The `y` that cancels as much of each input's weight as `sum(q |w|)` allows, and each neuron's `P` there.
void InputHull::choose_point(const Lanes* weights) {
  for (const Neuron input : inputs_) {
    for (std::size_t at = input * width_; at < (input + 1) * width_; ++at) {
      const Lanes wanted = (tilted_[at] - weights[at]) / (room_[at] + underflow_error);
      point_[at] = smaller(larger(broadcast(-1), wanted), broadcast(1));
      offset_[at] = point_[at] * relaxation_->radius(0)[input];
    }
  }
  multiply(at_->terms.front(),
           BlockProduct{
               .width = width_, .from = offset_.data(), .sources = inputs_, .to = shift_.data(), .targets = neurons_});
}

// What the new linear bounds add at the centre of the box, less what the pass has counted for their tents.
InputHull::Block InputHull::intercepts(const Box& z) const {
  const double rate = 8 * sum_error(relaxation_->network().longest_sum);
  Block sums{};
  for (const Neuron neuron : neurons_) {
    const auto [lower, upper] = range_of(*at_, neuron, z);
    const double centre = centre_[neuron];
    const double radius = radius_[neuron];
    const Kink& kink = kinks_[neuron];
    const double size = std::abs(centre) + radius + upper - lower + std::abs(kink.z) + std::abs(kink.last.h - kink.h);
    const double error = (rate * size) + (2 * relaxation_->rounding_of(layer_, neuron)) + relaxation_->underflow();
    const double steepest = std::max(1.0, std::abs(kink.slope_before));
    for (std::size_t v = 0; v < width_; ++v) {
      const std::size_t at = (neuron * width_) + v;
      const auto [rising, falling] = tent(neuron, v);
      const Lanes lift = (scale_[at] * shift_[at]) - (tilt_[at] * radius);
      const Lanes least = smaller((rising * (centre - radius)) + lift, (falling * (centre + radius)) - lift);
      const auto from_kink = [&](Kink::Point point) {
        return (coefficients_[at] * (point.h - kink.h)) - (multipliers_[at] * (point.z - kink.z));
      };
      const Lanes counted = smaller(from_kink(kink.first), from_kink(kink.last));
      const Lanes factor = (magnitude(coefficients_[at]) * steepest) + magnitude(multipliers_[at]) + (2 * scale_[at]);
      // The last factor turns an overflow of either piece, which `smaller` could hide, into NaN.
      sums[v] += rising > 0 ? least - counted - (factor * error) + (factor * size * 0.0) : Lanes{};
    }
  }
  return sums;
}

void InputHull::raise(const Box& z, const Lanes* multipliers, Lanes* weights, std::span<Lanes> constants) {
  if (!measured_) measure(z);
  multipliers_ = multipliers;
  select();
  if (neurons_.empty()) return;
  for (const Neuron input : inputs_) std::fill_n(&tilted_[input * width_], width_, Lanes{});
  choose_scales();
  for (int round = 0; round < tuning::crown::hull_rounds; ++round) {
    choose_point(weights);
    choose_scales();
    sum_by_input(at_->terms.front(), tilt_, tilted_);
  }

  const double rate = 2 * sum_error(relaxation_->network().longest_sum);
  const Block at_centre = intercepts(z);
  for (std::size_t v = 0; v < width_; ++v) {
    const auto change = [&](std::size_t at) { return (point_[at] * room_[at]) - tilted_[at]; };
    Lanes constant = at_centre[v];
    Lanes gain = at_centre[v];
    Lanes size = magnitude(constants[v]);
    for (const Neuron input : inputs_) {
      const std::size_t at = (input * width_) + v;
      const double centre = relaxation_->centre(0)[input];
      const double radius = relaxation_->radius(0)[input];
      constant -= change(at) * centre;
      gain += (magnitude(weights[at]) - magnitude(weights[at] + change(at))) * radius;
      size += (magnitude(weights[at]) + magnitude(point_[at] * room_[at]) + magnitude(tilted_[at])) *
              (std::abs(centre) + radius);
    }
    const Lanes rounding = (rate * size) + relaxation_->underflow();
    const auto better = gain > rounding;
    constants[v] += better ? constant - rounding : Lanes{};
    for (const Neuron input : inputs_) {
      const std::size_t at = (input * width_) + v;
      weights[at] += better ? change(at) : Lanes{};
    }
  }
}

}  // namespace nir::verifier
