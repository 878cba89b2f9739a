#include "checker/backward_pass.hpp"

#include <cstring>
#include <utility>

#include "checker/curves.hpp"

namespace nir::recheck {

// The invariant: at every point of a lane, its function is at least
//
//     constant - error + sum(coefficient * h) + sum(objective * z)
//
// over the neurons that are still to be substituted. For any multiplier `m`, `a h = m z + (a h - m z)`. The bracket is
// bounded over the neuron's range and goes to the constant, and `m z` goes on to the neurons that `z` is made of.
//
// Rounding: a coefficient is a sum of at most `longest_sum` products `m * weight`. Its error, times its `h`, is within
// gamma times the sum of `|m| |weight| |h|`, so each neuron is charged `gamma |m|` times the size of its row. The
// constant is a sum of as many terms, each of which is charged gamma times a bound on its magnitude. After an overflow
// the error is infinite or NaN, and so is the result.
namespace {

using Lanes = BackwardPass::Lanes;

constexpr double none = std::numeric_limits<double>::quiet_NaN();

Lanes given_or(const Lanes& multiplier, const Lanes& usual) { return multiplier.isNaN().select(usual, multiplier); }

Lanes least_of(const Lanes& weight, Range x) { return (weight * x.lower).min(weight * x.upper); }

}  // namespace

BackwardPass::BackwardPass(const Model& model)
    : model_(model),
      gamma_(gamma(model.longest_sum)),
      coefficients_(model.neuron_count(), Lanes::Zero()),
      flags_(model.neuron_count()),
      mention_of_(model.neuron_count()) {}

// A pass that has run leaves coefficients on the inputs alone, and no mentions.
void BackwardPass::start(const Domain& domain, const Intervals& intervals, Method method) {
  domain_ = &domain;
  intervals_ = &intervals;
  method_ = method;
  constant_.setZero();
  error_.setConstant(tiny * (1 + intervals.largest));  // A coefficient that underflows is multiplied by its `h`.
  mentions_.clear();
  for (std::size_t input = 0; input < model_.input_count(); ++input) {
    if (std::exchange(flags_[input], Flag::zero) == Flag::reached) coefficients_[input].setZero();
  }
}

BackwardPass::Mention BackwardPass::mention_or_default(std::size_t neuron) const {
  if (mention_of_[neuron] != 0) return mentions_[mention_of_[neuron] - 1];
  const Range z = intervals_->z[neuron];
  return {Lanes::Constant(none), Lanes::Zero(), Lanes::Constant(z.lower), Lanes::Constant(z.upper)};
}

BackwardPass::Mention& BackwardPass::mention(std::size_t neuron) {
  if (mention_of_[neuron] == 0) {
    mentions_.push_back(mention_or_default(neuron));
    mention_of_[neuron] = static_cast<std::uint32_t>(mentions_.size());
    const Layer& layer = model_.layer_of(neuron);
    flags_[layer.kind == Kind::product ? neuron - ((neuron - layer.first) % 2) : neuron] = Flag::reached;
  }
  return mentions_[mention_of_[neuron] - 1];
}

Range BackwardPass::narrow(std::size_t lane, std::size_t neuron, Range z) {
  Mention& own = mention(neuron);
  z = Range{.lower = own.lower[lane], .upper = own.upper[lane]}.meet(z);
  own.lower[lane] = z.lower;
  own.upper[lane] = z.upper;
  return z;
}

// A coefficient that is no double is off by one rounding, or by one underflow.
void BackwardPass::add_constraint(std::size_t lane, const Constraint& constraint, double weight) {
  const double bound = weight * constraint.bound.rounded_up();
  constant_[lane] -= bound;
  error_[lane] += gamma_ * std::abs(bound);
  const auto add_terms = [&](std::span<const Term> terms, std::size_t first) {
    for (const Term& term : terms) {
      const double coefficient = weight * term.coefficient.rounded_down();
      coefficients_[first + term.index][lane] += coefficient;
      flags_[first + term.index] = Flag::reached;
      error_[lane] +=
          ((gamma_ * std::abs(coefficient)) + (tiny * weight)) * intervals_->h[first + term.index].magnitude();
    }
  };
  add_terms(constraint.inputs, 0);
  add_terms(constraint.outputs, model_.layers.back().first);
}

// The usual multiplier is `a` times the slope of one of CROWN's lines. `a h - m z` is linear on each side of zero, so
// it is least at an end of the range or at zero. It is zero throughout if the neuron is stable and `m` is the usual
// one.
Lanes BackwardPass::through_relu(std::size_t neuron, const Lanes& a) {
  const double slope = model_.slope[neuron];
  const auto [lower, upper] = domain_->z[neuron];
  const bool is_unstable = lower < 0 && upper > 0 && slope != 1;
  const double piece = lower + upper > 0 ? 1 : slope;
  if (!is_unstable && mention_of_[neuron] == 0) return a * piece;
  const double chord = is_unstable ? (upper - (slope * lower)) / (upper - lower) : piece;
  const Mention own = mention_or_default(neuron);
  const Lanes m = given_or(own.multiplier, (a * (1 - slope) < 0).select(a * chord, a * piece));
  const auto bracket = [&](const Lanes& z) -> Lanes { return (a * (z < 0).select(slope * z, z)) - (m * z); };
  constant_ += bracket(own.lower).min(bracket(own.upper)).min(bracket(own.lower.max(0).min(own.upper)));
  charge(a, intervals_->h[neuron].magnitude() + tiny);
  charge(m, intervals_->z[neuron].magnitude());
  return m;
}

Lanes BackwardPass::through_curve(const Layer& layer, std::size_t neuron, const Lanes& a) {
  const auto& [slopes, intercepts] = intervals_->lines[neuron];
  const Mention own = mention_or_default(neuron);
  const Lanes m = given_or(own.multiplier, (a < 0).select(a * slopes[1], a * slopes[0]));
  Lanes least = (a < 0).select(a * intercepts[1], a * intercepts[0]);
  for (std::size_t lane = 0; mention_of_[neuron] != 0 && lane < lanes; ++lane) {
    const Range z{.lower = own.lower[lane], .upper = own.upper[lane]};
    least[lane] = a[lane] == 0 && m[lane] == 0 ? 0 : least_on_curve(layer, neuron, a[lane], m[lane], z);
  }
  constant_ += least;
  charge(least, 1);
  return m;
}

// `a x y - m x - n y` is linear in each factor, so it is least at a corner. The usual plane touches at the middle.
void BackwardPass::through_product(std::size_t neuron, const Lanes& a) {
  const Layer& layer = model_.layer_of(neuron);
  const Mention x = mention_or_default(neuron);
  const Mention y = mention_or_default(neuron + 1);
  const auto middle = [&](std::size_t factor) {
    return (domain_->z[factor].lower / 2) + (domain_->z[factor].upper / 2);
  };
  const Lanes m = given_or(x.multiplier, (a == 0).select(a, a * middle(neuron + 1)));
  const Lanes n = given_or(y.multiplier, (a == 0).select(a, a * middle(neuron)));
  const auto corner = [&](const Lanes& at_x, const Lanes& at_y) -> Lanes {
    return (a * (at_x * at_y)) - (m * at_x) - (n * at_y);
  };
  constant_ += corner(x.lower, y.lower)
                   .min(corner(x.lower, y.upper))
                   .min(corner(x.upper, y.lower).min(corner(x.upper, y.upper)));
  const double x_size = intervals_->z[neuron].magnitude();
  const double y_size = intervals_->z[neuron + 1].magnitude();
  charge(a, (x_size * y_size) + tiny);
  charge(m, x_size);
  charge(n, y_size);
  substitute_z(layer, neuron, m);
  substitute_z(layer, neuron + 1, n);
}

// Passes on `(m + objective) z`.
void BackwardPass::substitute_z(const Layer& layer, std::size_t neuron, const Lanes& m) {
  const std::uint32_t position = std::exchange(mention_of_[neuron], 0);
  const Lanes through = position == 0 ? m : Lanes(m + mentions_[position - 1].objective);
  if (position != 0) charge(m, intervals_->z[neuron].magnitude());
  if ((through == 0).all()) return;
  Lanes* const coefficients = coefficients_.data();
  Flag* const flags = flags_.data();
  const auto add = [=](std::size_t source, double weight) {
    coefficients[source] += weight * through;
    flags[source] = Flag::reached;
  };
  if (layer.kind != Kind::affine) {
    add(model_.argument[neuron], 1);
    charge(through, intervals_->z[neuron].magnitude());
    return;
  }
  layer.for_each_weight(neuron, add);
  constant_ += layer.bias(neuron) * through;
  error_ += through.abs() * ((gamma_ + (2 * layer.affine->relative_error)) * intervals_->row_size[neuron]);
}

void BackwardPass::substitute(const Layer& layer, std::size_t neuron) {
  Lanes a = std::exchange(coefficients_[neuron], Lanes::Zero());
  const Range claimed = domain_->z[neuron];
  const bool stops = layer.kind != Kind::affine || claimed.lower > -infinity || claimed.upper < infinity;
  if (method_ == Method::ibp && stops && !(a == 0).all()) {
    constant_ += least_of(a, intervals_->h[neuron]);
    charge(a, intervals_->h[neuron].magnitude());
    a.setZero();
  }
  if (layer.kind == Kind::product) {
    through_product(neuron, a);
  } else if ((a == 0).all() && (mention_of_[neuron] == 0 || mention(neuron).multiplier.isNaN().all())) {
    substitute_z(layer, neuron, a);
  } else {
    substitute_z(layer, neuron, layer.kind == Kind::curve ? through_curve(layer, neuron, a) : through_relu(neuron, a));
  }
}

void BackwardPass::run() {
  for (std::size_t at = model_.layers.size() - 1; at > 0; --at) {
    const Layer& layer = model_.layers[at];
    Flag* next = flags_.data() + layer.first;
    Flag* const end = next + layer.size;
    while ((next = static_cast<Flag*>(std::memchr(next, std::to_underlying(Flag::reached), end - next))) != nullptr) {
      *next = Flag::zero;
      substitute(layer, next - flags_.data());
    }
  }
}

LinearBound BackwardPass::linear_bound(std::size_t lane) const {
  LinearBound bound{.offset = or_nothing(constant_[lane] - error_[lane])};
  for (const Lanes& weights : std::span(coefficients_).first(model_.input_count()))
    bound.weights.push_back(weights[lane]);
  return bound;
}

// A cut is at most zero where it holds, so adding any multiple `k >= 0` of it keeps a lower bound. The best multiple
// cancels one weight. Each value is a sum of one product for each input, and is charged as in `combine`.
Lanes BackwardPass::minimum(std::span<const LinearBound> cuts) const {
  const Box& box = domain_->box;
  Lanes best = Lanes::Constant(-infinity);
  const auto offer = [&](const Lanes& bound) { best = (bound > best && bound < infinity).select(bound, best); };
  Lanes least = constant_;
  Lanes error = error_ + (gamma_ * constant_.abs());
  for (std::size_t i = 0; i < box.size(); ++i) {
    if (flags_[i] == Flag::zero) continue;
    least += least_of(coefficients_[i], box[i]);
    error += coefficients_[i].abs() * (gamma_ * box[i].magnitude());
  }
  offer(least - error);
  for (const LinearBound& cut : cuts) {
    const double cut_error = (gamma_ * cut.size(box)) + tiny;
    for (std::size_t cancelled = 0; cancelled < box.size(); ++cancelled) {
      if (cut.weights[cancelled] == 0) continue;
      const Lanes k = (coefficients_[cancelled] * (-1 / cut.weights[cancelled])).max(0);
      least = constant_ + (k * cut.offset);
      for (std::size_t i = 0; i < box.size(); ++i) least += least_of(coefficients_[i] + (k * cut.weights[i]), box[i]);
      offer(least - error - (k * cut_error));
    }
  }
  return best;
}

}  // namespace nir::recheck
