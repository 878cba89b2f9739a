#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <nir/network.hpp>
#include <nir/query.hpp>
#include <nir/runtime.hpp>

namespace nir {

/// A closed range for each element of a vector.
struct Box {
  std::vector<double> lower;
  std::vector<double> upper;
};

enum class BoundMethod : std::uint8_t {
  interval,  ///< Interval arithmetic, layer by layer.
  crown,     ///< Linear bounds carried back to the input. Never looser than intervals.
  alpha,     ///< The same with lines that are optimised for each bound. Slower, and never looser than `crown`.
  exact,     ///< Branch and bound, until each range of an output meets values that the model reaches.
};

struct BoundsOptions {
  BoundMethod method = BoundMethod::crown;
  bool all_layers = false;  ///< Bound every layer, not only the output.
  unsigned threads = 0;     ///< Zero for all cores.
  std::stop_token stop;     ///< After a stop the bounds are still true, but looser.
  /// These two are as in `VerifyOptions`, and need the model's graph.
  std::optional<Arithmetic> arithmetic;
  std::optional<Runtime> runtime;
  std::optional<std::chrono::duration<double>> timeout;  ///< It acts as a stop.
};

/// A value that an output takes, and the flat input at which it does.
struct ReachedValue {
  double value = 0;
  std::vector<double> inputs;  ///< Empty if no run gave a number.
};

struct Bounds {
  Box output;
  std::vector<Box> layers;  ///< By `LayerId`. Empty unless `all_layers` was set.
  Arithmetic arithmetic = Arithmetic::real;
  std::vector<Runtime> runtimes;  ///< Those that the ranges hold for.
  std::string reason;             ///< Why they are wider than those of the network alone, if there is more to say.
  /// With `BoundMethod::exact`: the least and the greatest value that was found of each output.
  std::vector<ReachedValue> least;
  std::vector<ReachedValue> greatest;
};

/// Ranges that hold for the model in each of its runtimes, over all of a query's boxes. Its constraints play no part.
/// `network` must be `lower(graph)`. Where nothing can be proved, they are infinite.
Bounds compute_bounds(const Graph& graph, const Network& network, const Query& query,
                      const BoundsOptions& options = {});

/// Ranges of a network alone, as a real function, for every input in the box. Where nothing can be proved, such as
/// after a weight that is not finite, they are infinite. Throws `Error` if the box is empty or does not fit.
Bounds compute_bounds(const Network& network, const Box& inputs, const BoundsOptions& options = {});

/// The same over all of a query's boxes. Its constraints play no part.
Bounds compute_bounds(const Network& network, const Query& query, const BoundsOptions& options = {});

}  // namespace nir
