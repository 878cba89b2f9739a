#include "src/verify/bounds/probes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <ranges>
#include <utility>

#include "src/verify/network/ball_product.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/network/traversal.hpp"

namespace nir::verifier {
namespace {

constexpr std::size_t probe_count = 3;

/// The true error may be a few times the largest probe.
constexpr double safety = 4;

using Probes = std::array<double, probe_count>;

/// A layer's ranges, and some ways in which the rounding so far may have moved it.
struct State {
  std::vector<double> centre;
  std::vector<double> radius;
  std::vector<double> size;
  std::array<std::vector<double>, probe_count> probes;

  explicit State(std::size_t count = 0) : centre(count), radius(count), size(count) {
    probes.fill(std::vector<double>(count));
  }

  Interval range(std::size_t i) const { return {.lower = centre[i] - radius[i], .upper = centre[i] + radius[i]}; }

  void set_range(std::size_t i, Interval range) {
    const bool is_bounded = magnitude_of(range) < unbounded;
    centre[i] = is_bounded ? (range.lower + range.upper) / 2 : 0;
    radius[i] = is_bounded ? std::max(0.0, (range.upper - range.lower) / 2) : unbounded;
    size[i] = std::abs(centre[i]) + radius[i];
  }

  double error(std::size_t i) const {
    double largest = 0;
    for (const std::vector<double>& probe : probes) largest = std::max(largest, std::abs(probe[i]));
    return largest;
  }
};

Interval intersection(Interval a, Interval b) {
  return {.lower = std::max(a.lower, b.lower), .upper = std::min(a.upper, b.upper)};
}

/// The least and the greatest slope of a smooth curve over steps of this length that start in a range.
Interval secant_slopes(const ElementCurve& curve, Interval z, double step) {
  if (!curve.is_defined(z)) return {.lower = unbounded, .upper = unbounded};
  Interval slopes{.lower = infinity, .upper = -infinity};
  const auto look_at = [&](double at) {
    const double length = std::max(step, 0x1p-30 * std::abs(at));
    for (const double sign : {-1.0, 1.0}) {
      const double slope = sign * (curve.value(at + (sign * length)) - curve.value(at)) / length;
      if (std::isnan(slope)) continue;
      slopes = {.lower = std::min(slopes.lower, slope), .upper = std::max(slopes.upper, slope)};
    }
  };
  look_at(z.lower);
  look_at(z.upper);
  double at = z.lower;
  for (int breaks = 0; breaks < 3 && curve.rule().next_break != nullptr; ++breaks) {
    at = curve.rule().next_break(at);
    if (at < z.upper) look_at(at);
  }
  return {.lower = std::clamp(slopes.lower, -unbounded, unbounded),
          .upper = std::clamp(slopes.upper, -unbounded, unbounded)};
}

bool has_room(const Layer& layer, std::size_t i, double error) {
  const auto* affine = std::get_if<layer::Affine>(&layer.operation);
  return affine != nullptr && !affine->noise.empty() && affine->noise[i] >= room_for_rounding * error;
}

class Prober {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the same signs each time
  Prober(const ProvedRanges& proved, NoiseByLayer* wanted)
      : proved_(proved), layers_(proved.network.layers()), wanted_(wanted) {}

  ProbedOutputs run(LayerId first, LayerId end) && {
    std::vector<LayerId> last_reader(layers_.size());
    for (LayerId id = 1; id < layers_.size(); ++id) {
      for (const LayerId source : read_by(id)) last_reader[source] = id;
    }
    states_.assign(layers_.size(), State());
    for (LayerId id = 0; id <= proved_.network.output(); ++id) {
      states_[id] = State(layers_[id].size);
      const Layer::Origin exact;
      const Layer::Origin& origin = id >= first && id < end ? layers_[id].origin : exact;
      std::visit([&](const auto& operation) { carry(id, operation, origin); }, layers_[id].operation);
      if (layers_[id].origin.softmax_from != 0) limit_softmax(id);
      round_results(states_[id], origin);
      for (const LayerId source : read_by(id)) {
        if (last_reader[source] == id) states_[source] = State();
      }
    }
    const State& output = states_[proved_.network.output()];
    std::vector<double> found(output.size.size());
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (!has_room(layers_[proved_.network.output()], i, output.error(i))) found[i] = output.error(i);
    }
    return {.errors = std::move(found), .magnitudes = output.size};
  }

 private:
  /// The last layer of a Softmax also reads the scores.
  std::vector<LayerId> read_by(LayerId id) const {
    std::vector<LayerId> sources = sources_of(layers_[id]);
    for (LayerId part = layers_[id].origin.softmax_from; part != 0 && part < id; ++part) {
      sources.append_range(sources_of(layers_[part]));
    }
    return sources;
  }

  /// Neither a Softmax nor its logarithm moves by more than twice as much as its scores.
  void limit_softmax(LayerId id) {
    double limit = 0;
    for (const LayerId source : read_by(id)) {
      for (std::size_t i = 0; source < layers_[id].origin.softmax_from && i < layers_[source].size; ++i) {
        limit = std::max(limit, 2 * states_[source].error(i));
      }
    }
    State& state = states_[id];
    for (std::size_t i = 0; i < layers_[id].size; ++i) {
      if (layers_[id].origin.op == "Softmax") {
        state.set_range(i, intersection(state.range(i), {.lower = 0, .upper = 1}));
      }
      for (std::vector<double>& probe : state.probes) {
        probe[i] = std::copysign(std::min(limit, std::abs(probe[i])), probe[i]);
      }
    }
  }

  bool has_proved_ranges(LayerId id) const {
    return std::ranges::all_of(std::views::iota(0UZ, layers_[id].size),
                               [&](std::size_t i) { return magnitude_of(proved_.range_of(id, i)) < unbounded; });
  }

  /// The first probe takes every error upwards, so that those of copies add up.
  void add_error(State& state, std::size_t i, double error) {
    const auto signs = random_();
    for (std::size_t k = 0; k < probe_count; ++k) {
      state.probes[k][i] += k > 0 && (signs >> (8 + k) & 1) != 0 ? -error : error;
    }
  }

  /// A slope from a range for each probe: the steepest, one of the steeper half, and any.
  Probes draw(Interval slopes) {
    if (slopes.lower == slopes.upper) return {slopes.lower, slopes.lower, slopes.lower};
    const bool rises = std::abs(slopes.upper) >= std::abs(slopes.lower);
    const double steep = rises ? slopes.upper : slopes.lower;
    const double flat = rises ? slopes.lower : slopes.upper;
    std::uniform_real_distribution<double> share;
    return {std::lerp(steep, flat, share(random_) / 4), std::lerp(steep, flat, share(random_) / 2),
            std::lerp(steep, flat, share(random_))};
  }

  void round_results(State& state, const Layer::Origin& origin) {
    for (std::size_t i = 0; i < state.size.size(); ++i) {
      if (origin.of_value > 0 || origin.absolute > 0) {
        add_error(state, i, (origin.of_value * state.size[i]) + origin.absolute);
      }
      for (std::vector<double>& probe : state.probes) {
        if (!(std::abs(probe[i]) < unbounded) || state.size[i] > origin.ceiling) probe[i] = unbounded;
      }
    }
  }

  void carry(LayerId id, const layer::Input& /*input*/, const Layer::Origin& /*origin*/) {
    for (std::size_t i = 0; i < layers_[id].size; ++i) {
      states_[id].set_range(i, {.lower = proved_.inputs.lower[i], .upper = proved_.inputs.upper[i]});
    }
  }

  void carry(LayerId id, const layer::Affine& affine, const Layer::Origin& origin) {
    State& state = states_[id];
    std::vector<double> terms(layers_[id].size);
    const bool is_known = has_proved_ranges(id);
    for (const auto& [source, map] : affine.terms) {
      const State& from = states_[source];
      if (!is_known) {
        add_ball_product(map, {from.centre.data(), from.radius.data(), state.centre.data(), state.radius.data()});
      }
      for (std::size_t k = 0; k < probe_count; ++k) add_product(map, from.probes[k], state.probes[k], proved_.threads);
      if (origin.of_terms > 0 || origin.ceiling < infinity) add_magnitudes(map, from.size, terms, proved_.threads);
    }
    const auto count = static_cast<double>(origin.of_terms > 0 ? longest_sum(affine) : 0);
    // The roundings of a sum mostly cancel. Where they all go one way, this falls short by a factor of 32 at most.
    const double roundings = std::max(std::sqrt(count), count / 32);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      const double bias = affine.bias.empty() ? 0 : affine.bias[i];
      state.centre[i] += bias;
      if (!affine.noise.empty()) state.radius[i] += affine.noise[i];
      state.set_range(i, intersection(is_known ? Interval{} : state.range(i), proved_.range_of(id, i)));
      // No partial sum exceeds the total of the terms of one sign.
      const double all_terms = terms[i] + std::abs(bias);
      const double one_rounding = origin.of_terms * std::min(all_terms, (all_terms + state.size[i]) / 2);
      if (terms[i] > origin.ceiling) add_error(state, i, unbounded);
      if (one_rounding > 0) add_error(state, i, roundings * one_rounding);
    }
  }

  /// Whether the noise of a step's argument has room for its error, so that the proof has seen both sides of the jump.
  bool is_absorbed(LayerId source, std::size_t i) {
    const double error = states_[source].error(i);
    if (wanted_ == nullptr || !std::holds_alternative<layer::Affine>(layers_[source].operation)) {
      return has_room(layers_[source], i, error);
    }
    wanted_->try_emplace(source, layers_[source].size).first->second[i] = noise_for(error);
    return true;
  }

  void carry(LayerId id, const layer::Activation& activation, const Layer::Origin& /*origin*/) {
    State& state = states_[id];
    const State& from = states_[activation.source];
    for (std::size_t i = 0; i < layers_[id].size; ++i) {
      const ElementCurve curve = curve_of(activation, i);
      const Interval z = intersection(from.range(i), proved_.range_of(id, i));
      const double error = safety * from.error(i);
      Interval slopes{.lower = 0, .upper = 0};
      if (curve.rule().kind == CurveKind::relu) {
        const auto [least, most] = std::minmax(
            {curve.value(z.lower), curve.value(z.upper), curve.value(std::min(std::max(0.0, z.lower), z.upper))});
        state.set_range(i, {.lower = least, .upper = most});
        std::tie(slopes.lower, slopes.upper) =
            std::minmax({curve.derivative(z.lower - error), curve.derivative(z.upper + error)});
      } else {
        state.set_range(i, curve.is_defined(z) ? curve.range(z) : Interval{});
        if (error > 0 && curve.rule().kind == CurveKind::smooth) {
          slopes = secant_slopes(curve, z, error);
        } else if (error > 0 && !is_absorbed(activation.source, i) &&
                   curve.value(z.lower - error) != curve.value(z.upper + error)) {
          add_error(state, i, 1 + error);
        }
      }
      const Probes slope = draw(slopes);
      for (std::size_t k = 0; k < probe_count; ++k) state.probes[k][i] += slope[k] * from.probes[k][i];
    }
  }

  void carry(LayerId id, const layer::Product& product, const Layer::Origin& /*origin*/) {
    State& state = states_[id];
    for (const auto& [i, factors] : std::views::zip(std::views::iota(0UZ), product.factors)) {
      const State& left = states_[factors[0].layer];
      const State& right = states_[factors[1].layer];
      const std::size_t x = factors[0].index;
      const std::size_t y = factors[1].index;
      state.set_range(i, product_range(left.range(x), right.range(y)));
      const Probes by_left = draw(right.range(y));
      const Probes by_right = draw(left.range(x));
      for (std::size_t k = 0; k < probe_count; ++k) {
        const double dx = left.probes[k][x];
        const double dy = right.probes[k][y];
        state.probes[k][i] = (by_left[k] * dx) + (by_right[k] * dy) + (dx * dy);
      }
    }
  }

  // It is run in the model's own types, so it errs only if its arguments do.
  void carry(LayerId id, const layer::Opaque& opaque, const Layer::Origin& /*origin*/) {
    const bool errs = std::ranges::any_of(opaque.arguments, [&](const LayerElement& argument) {
      return states_[argument.layer].error(argument.index) > 0;
    });
    for (std::size_t i = 0; i < layers_[id].size && errs; ++i) add_error(states_[id], i, unbounded);
  }

  const ProvedRanges& proved_;
  std::span<const Layer> layers_;
  NoiseByLayer* wanted_;
  std::vector<State> states_;
  std::minstd_rand random_;
};

}  // namespace

ProbedOutputs probe_rounding(const ProvedRanges& proved, LayerId first, LayerId end, NoiseByLayer* wanted) {
  return Prober(proved, wanted).run(first, end);
}

}  // namespace nir::verifier
