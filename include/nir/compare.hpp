#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <nir/data.hpp>
#include <nir/graph.hpp>
#include <nir/model.hpp>
#include <nir/verify.hpp>

/// How far two models differ. Their inputs have fixed shapes. Inputs, and outputs, correspond by name if both have the
/// same names, and otherwise by position. A difference is the largest absolute one between two corresponding elements.
namespace nir {

/// The graph with float inputs and outputs where the file has codes and states their scales, as TFLite does.
Graph at_real_values(const Model& model);

/// Both models as they run, at one input. The vectors are flat.
struct Observation {
  std::vector<double> inputs;
  std::vector<double> first;  ///< The first model's outputs.
  std::vector<double> second;
  double difference = 0;    ///< Infinite where only one of the two is NaN.
  std::size_t element = 0;  ///< Of the outputs: where they differ that much.
  /// Where they were run.
  std::array<Runtime, 2> runtimes{Runtime::reference, Runtime::reference};
};

struct Comparison {
  /// The largest difference that was found, or the counterexample to a claim.
  Observation observed;
  /// No input in the region makes them differ by more. Never below what was observed. Nothing if there is no bound.
  std::optional<double> proved;
  Arithmetic arithmetic = Arithmetic::real;  ///< What `proved` and `unsat` cover.
  std::vector<Runtime> runtimes;             ///< Those of either model that they cover.
  /// The node whose rounding is more than ordinary noise, so that the bound had to allow for it.
  std::optional<Diagnostic> lost_precision;
  /// A smaller bound than `proved`, if the observed difference comes from rounding that `arithmetic` leaves out.
  std::optional<double> without_rounding;
  bool identical = false;  ///< They are the same operations on the same weights.
  bool finished = false;   ///< More time would change nothing: as a rule, the two are within 0.1% of each other.
  std::optional<Verdict> verdict;  ///< With a claim: `unsat` if it holds, and `sat` if `observed` breaks it.
  std::string reason;              ///< Why there is no bound, or why the verdict is `unknown`.
};

struct CompareOptions {
  /// With either claim, the work is spent on deciding it, and not on bringing `proved` and `observed` together.
  std::optional<Number> at_most;
  bool same_class = false;  ///< Both give the same top class. Of equal scores, the first is on top.
  VerifyOptions search;     ///< Its limits are for the whole comparison, and its runtime for both models.
  /// Called now and then by the thread that called `compare`, with what holds so far.
  std::function<void(const Comparison&)> on_progress;
};

/// Compares over the boxes of `region`, whose constraints play no part. Without a timeout it may never end.
/// Throws `Error` if the models do not fit each other or the region.
Comparison compare(const Graph& first, const Graph& second, const Query& region, const CompareOptions& options = {});

/// How far apart a value of the first model and its counterpart in the second were on some inputs.
struct Drift {
  std::string first;  ///< The value's name.
  std::string second;
  std::string op;  ///< The operator that computes it in the first model.
  bool is_output = false;
  double largest = 0;
  double rms = 0;        ///< The root mean square of the differences.
  double magnitude = 0;  ///< The same of the first model's value.
};

struct DriftReport {
  std::vector<Drift> values;  ///< In the first model's order, the outputs last.
  Observation observed;       ///< The sample at which the outputs differ most.
  std::size_t samples = 0;    ///< Fewer than were asked for after a stop, but never none.
  /// The number of elements of each input and output in `observed`, which may depend on the sample.
  std::vector<std::size_t> input_sizes;
  std::vector<std::size_t> output_sizes;
};

/// The first model's inputs for a sample.
using Sampler = std::function<std::vector<Data>(std::size_t)>;

/// Runs both models on samples. Inner values are paired by what they hold, or else by name, and codes are dequantized.
/// Of the options, the timeout and the stop count.
DriftReport measure_drift(const Graph& first, const Graph& second, const Sampler& sampler, std::size_t samples,
                          const VerifyOptions& options = {});

/// If a model quantizes all of its inputs: roughly the box in which none of them saturates.
std::optional<Query> calibrated_region(const Graph& graph);

/// Draws evenly from the boxes of `region`.
Sampler sample_region(const Graph& graph, const Query& region);

}  // namespace nir
