#pragma once

#include <cstring>

#include "checker/intervals.hpp"

namespace nir::recheck {

inline constexpr std::size_t lane_count = 16;
using Lanes = Eigen::Array<double, lane_count, 1>;

/// CROWN goes through to the inputs. IBP stops at each neuron that is not affine, or has a claimed range.
enum class Method : bool { ibp, crown };

/// Bounds one linear function of the neurons in each lane from below. At every point, that function is at least
///
///     constant - error + sum(coefficient * h) + sum(objective * z)
///
/// over the neurons that are still to be substituted. For any multiplier `m`, `a h = m z + (a h - m z)`. The bracket is
/// bounded over the neuron's range and goes to the constant, and `m z` goes on to the neurons that `z` is made of.
///
/// Rounding: a coefficient is a sum of products `m * weight`. Its error, times its `h`, is within gamma times the sum
/// of `|m| |weight| |h|`, so each neuron is charged `gamma |m|` times the size of its row. The constant is a sum of
/// terms that are each charged gamma times a bound on their magnitude. After an overflow the error is infinite or NaN.
class BackwardPass {
 public:
  explicit BackwardPass(const Model& model)
      : model_(model),
        coefficients_(model.neuron_count(), Lanes::Zero()),
        flags_(model.neuron_count()),
        mention_of_(model.neuron_count()) {
    std::size_t longest_case = 0;
    for (const Case& each : model.query.regions | std::views::transform(&Region::cases) | std::views::join) {
      longest_case = std::max(longest_case, each.size());
    }
    gamma_ = gamma(model.longest_sum + longest_case);
  }

  /// The intervals must be up to date for all that the functions depend on.
  void start(const Domain& domain, const Intervals& intervals, Method method) {
    domain_ = &domain;
    known_ = &intervals;
    method_ = method;
    constant_.setZero();
    error_.setConstant(tiny * (1 + intervals.largest));  // A coefficient that underflows is multiplied by its `h`.
    mentions_.clear();
    for (std::size_t input = 0; input < model_.input_count(); ++input) {
      if (std::exchange(flags_[input], Flag::zero) == Flag::reached) coefficients_[input].setZero();
    }
  }

  /// Adds `weight * (terms - bound)`, for `weight >= 0`. A coefficient that is no double is off by one rounding.
  void add_constraint(std::size_t lane, const Constraint& constraint, double weight) {
    constant_[lane] -= weight * constraint.bound.rounded_up();
    error_[lane] += gamma_ * std::abs(weight * constraint.bound.rounded_up());
    const auto add = [&](std::size_t n, const Number& number) {
      const double coefficient = std::isfinite(number.rounded_up()) ? number.rounded_down() : infinity;
      coefficients_[n][lane] += weight * coefficient;
      flags_[n] = Flag::reached;
      error_[lane] += ((gamma_ * std::abs(weight * coefficient)) + (tiny * weight)) * known_->h[n].magnitude();
    };
    for (const auto& [i, number] : constraint.inputs) add(i, number);
    for (const auto& [i, number] : constraint.outputs) add(model_.layers.back().first + i, number);
  }

  /// What the lanes say of one neuron.
  struct Mention {
    Lanes lower;  ///< A lane is only about the points whose `z` is in this range.
    Lanes upper;
    Lanes objective = Lanes::Zero();
    Lanes multiplier = Lanes::Constant(std::numeric_limits<double>::quiet_NaN());  ///< NaN for the usual one.

    Lanes multiplier_or(const Lanes& usual) const { return multiplier.isNaN().select(usual, multiplier); }
  };

  /// For any neuron but an input. Valid until the next call.
  Mention& mention(std::size_t n) {
    if (mention_of_[n] == 0) {
      mentions_.push_back(said_of(n));
      mention_of_[n] = mentions_.size();
      const Layer& layer = model_.layer_of(n);
      flags_[layer.kind == Kind::product ? n - ((n - layer.first) % 2) : n] = Flag::reached;
    }
    return mentions_[mention_of_[n] - 1];
  }

  /// It leaves coefficients on the inputs alone.
  void run() {
    for (const Layer& layer : model_.layers | std::views::drop(1) | std::views::reverse) {
      Flag* const end = flags_.data() + layer.end;
      for (Flag* at = flags_.data() + layer.first;
           (at = static_cast<Flag*>(std::memchr(at, 1, end - at))) != nullptr;) {
        *at = Flag::zero;
        substitute(layer, at - flags_.data());
      }
    }
  }

  /// After a run, a lane's function is at least this `weights . x + offset`.
  LinearBound linear_bound(std::size_t lane) const {
    LinearBound bound{.offset = or_nothing(constant_[lane] - error_[lane])};
    for (std::size_t i = 0; i < model_.input_count(); ++i) bound.weights.push_back(coefficients_[i][lane]);
    return bound;
  }

  /// The least of that over the inputs that meet some cuts. A cut is at most zero there, so adding any multiple `k >=
  /// 0` of it keeps a lower bound. The best multiple cancels one weight. The sums are charged as in `combine`.
  Lanes minimum(std::span<const LinearBound> cuts) const {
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
      const double cut_error = gamma_ * cut.size(box);
      for (std::size_t cancelled = 0; cancelled < box.size(); ++cancelled) {
        const Lanes k = (coefficients_[cancelled] * (-1 / cut.weights[cancelled])).max(0);
        least = constant_ + (k * cut.offset);
        for (std::size_t i = 0; i < box.size(); ++i) least += least_of(coefficients_[i] + (k * cut.weights[i]), box[i]);
        offer(least - error - (k * cut_error));
      }
    }
    return best;
  }

 private:
  enum class Flag : std::uint8_t { zero = 0, reached = 1 };

  static Lanes least_of(const Lanes& weight, Range x) { return (weight * x.lower).min(weight * x.upper); }

  /// It overflows whenever a sum of three such terms can, which a minimum of those sums would hide.
  void charge(const Lanes& weights, double size) { error_ += (weights.abs() * (4 * size)) * (gamma_ / 4); }

  Mention said_of(std::size_t n) const {
    if (mention_of_[n] != 0) return mentions_[mention_of_[n] - 1];
    return {.lower = Lanes::Constant(known_->z[n].lower), .upper = Lanes::Constant(known_->z[n].upper)};
  }

  void substitute(const Layer& layer, std::size_t n) {
    Lanes a = std::exchange(coefficients_[n], Lanes::Zero());
    const bool stops = layer.kind != Kind::affine || domain_->z[n].lower > -infinity || domain_->z[n].upper < infinity;
    if (method_ == Method::ibp && stops && !(a == 0).all()) {
      constant_ += least_of(a, known_->h[n]);
      charge(std::exchange(a, Lanes::Zero()), known_->h[n].magnitude());
    }
    if (layer.kind == Kind::product) {
      through_product(layer, n, a);
    } else if ((a == 0).all() && (mention_of_[n] == 0 || mention(n).multiplier.isNaN().all())) {
      pass_on(layer, n, a);
    } else {
      pass_on(layer, n, layer.kind == Kind::curve ? through_curve(layer, n, a) : through_relu(n, a));
    }
  }

  // The usual multiplier is `a` times the slope of one of CROWN's lines, and for a stable neuron the bracket is then
  // zero. Otherwise it is linear on each side of zero, and so is least at an end of the range or at zero.
  Lanes through_relu(std::size_t n, const Lanes& a) {
    const double slope = model_.slope[n];
    const auto [lower, upper] = domain_->z[n];
    const bool is_unstable = lower < 0 && upper > 0 && slope != 1;
    const double piece = lower + upper > 0 ? 1 : slope;
    if (!is_unstable && mention_of_[n] == 0) return a * piece;
    const double chord = is_unstable ? (upper - (slope * lower)) / (upper - lower) : piece;
    const Mention own = said_of(n);
    Lanes m = own.multiplier_or((a * (1 - slope) < 0).select(a * chord, a * piece));
    const auto bracket = [&](const Lanes& z) -> Lanes { return (a * (z < 0).select(slope * z, z)) - (m * z); };
    constant_ += bracket(own.lower).min(bracket(own.upper)).min(bracket(own.lower.max(0).min(own.upper)));
    charge(a, known_->h[n].magnitude() + tiny);
    return m;
  }

  Lanes through_curve(const Layer& layer, std::size_t n, const Lanes& a) {
    const auto& [slopes, intercepts] = known_->lines[n];
    const Mention own = said_of(n);
    Lanes m = own.multiplier_or((a < 0).select(a * slopes[1], a * slopes[0]));
    Lanes least = (a < 0).select(a * intercepts[1], a * intercepts[0]);
    for (std::size_t i = 0; mention_of_[n] != 0 && i < lane_count; ++i) {
      least[i] = a[i] == 0 && m[i] == 0 ? 0 : TiltedCurve(layer, n, a[i], m[i]).least({own.lower[i], own.upper[i]});
    }
    constant_ += least;
    charge(least, 1);
    return m;
  }

  // `a x y - p x - q y` is linear in each factor, so it is least at a corner. The usual plane touches at the middle.
  void through_product(const Layer& layer, std::size_t n, const Lanes& a) {
    const Mention x = said_of(n);
    const Mention y = said_of(n + 1);
    const auto middle = [&](std::size_t at) { return (domain_->z[at].lower / 2) + (domain_->z[at].upper / 2); };
    const Lanes p = x.multiplier_or((a == 0).select(a, a * middle(n + 1)));
    const Lanes q = y.multiplier_or((a == 0).select(a, a * middle(n)));
    const auto at = [&](const Lanes& u, const Lanes& v) -> Lanes { return (a * (u * v)) - (p * u) - (q * v); };
    constant_ += at(x.lower, y.lower).min(at(x.lower, y.upper)).min(at(x.upper, y.lower).min(at(x.upper, y.upper)));
    charge(a, (known_->z[n].magnitude() * known_->z[n + 1].magnitude()) + tiny);
    pass_on(layer, n, p);
    pass_on(layer, n + 1, q);
  }

  /// Substitutes `(m + objective) z`, and charges for the rounding of `m` and of `m z`.
  void pass_on(const Layer& layer, std::size_t n, const Lanes& m) {
    const std::size_t position = std::exchange(mention_of_[n], 0);
    if (position == 0 && (m == 0).all()) return;
    const Lanes through = position == 0 ? m : Lanes(m + mentions_[position - 1].objective);
    const auto add = [through, coefficients = coefficients_.data(), flags = flags_.data()](std::size_t to, double by) {
      coefficients[to] += by * through;
      flags[to] = Flag::reached;
    };
    charge(m.abs() + through.abs(), known_->z[n].magnitude());
    if (layer.kind != Kind::affine) add(model_.argument[n], 1);
    if (layer.kind != Kind::affine || (through == 0).all()) return;
    layer.for_each_weight(n, add);
    constant_ += layer.bias(n) * through;
    error_ += through.abs() * ((gamma_ + (2 * layer.affine->relative_error)) * known_->row_size[n]);
  }

  const Model& model_;
  double gamma_ = 0;
  const Domain* domain_ = nullptr;
  const Intervals* known_ = nullptr;
  Method method_ = Method::crown;
  Lanes constant_;
  Lanes error_;
  std::vector<Lanes> coefficients_;  // On each `h`. Zero unless it is flagged.
  std::vector<Flag> flags_;
  std::vector<Mention> mentions_;
  std::vector<std::size_t> mention_of_;  // By neuron: one more than its position in `mentions_`, or zero.
};

}  // namespace nir::recheck
