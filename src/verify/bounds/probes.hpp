#pragma once

#include <functional>
#include <map>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/network.hpp>

#include "src/verify/network/curves.hpp"

namespace nir::verifier {

/// Stands for an error without a bound, and stays a number when it is multiplied by zero.
inline constexpr double unbounded = 1e100;

/// Larger rounding does no harm to a proof that leaves room for so many times its estimate.
inline constexpr double room_for_rounding = 32;

/// What is proved of a network over a box.
struct ProvedRanges {
  /// Of a layer's element, or of an activation's argument.
  using RangeOf = std::function<Interval(LayerId, std::size_t)>;

  const Network& network;
  const Box& inputs;
  RangeOf range_of;
  std::size_t threads = 1;
};

/// Twice what is needed, since the noise widens the ranges from which the next estimate is made.
inline double noise_for(double error) { return 2 * room_for_rounding * error; }

using NoiseByLayer = std::map<LayerId, std::vector<double>>;

struct ProbedOutputs {
  std::vector<double> errors;      ///< Zero where the output's noise has room for it.
  std::vector<double> magnitudes;  ///< How large each may be.
};

/// Carries probes forwards: each rounding, in the layers from `first` to before `end`, adds its largest error in the
/// region to them with some sign, and each neuron passes them on with some slope that it has there. No input is
/// sampled, so an error that only a tiny part of the region triggers is still seen.
///
/// With `wanted`, it notes there the noise that each step needs before it, and goes on as if the step had that.
ProbedOutputs probe_rounding(const ProvedRanges& proved, LayerId first = 0, LayerId end = SIZE_MAX,
                             NoiseByLayer* wanted = nullptr);

}  // namespace nir::verifier
