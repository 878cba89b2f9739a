#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include <nir/data.hpp>
#include <nir/graph.hpp>
#include <nir/limits.hpp>

namespace nir {

enum class Precision : std::uint8_t {
  declared,  ///< Each value is rounded to its own type.
  float64,   ///< Values of 16 and 32 bit float types are float64. Quantized operators keep their own arithmetic.
};

struct EvaluatorOptions {
  /// The values to return: any of the graph's. If empty, its outputs.
  std::vector<ValueId> results;
  Precision precision = Precision::declared;
  /// For random operators without a seed of their own.
  std::uint64_t seed = 0;
  /// 0 uses every core.
  int threads = 0;
  std::int64_t max_tensor_bytes = limits::tensor_bytes;
  /// Polled between nodes, in loops too. A stopped run throws `Error` with the code "stopped".
  std::stop_token stop;
  /// Sees each node's results as they are computed, those in bodies too. What no input affects is computed only once.
  std::function<void(const Graph&, const Node&, std::span<const Data>)> observe;
};

/// Plans a graph once, and runs it any number of times. It keeps scratch state, so each thread needs its own.
class Evaluator {
 public:
  /// Throws `Error`, listing them all, if the graph has opaque or invalid nodes.
  explicit Evaluator(Graph graph, EvaluatorOptions options = {});
  ~Evaluator();
  Evaluator(Evaluator&&) noexcept;
  Evaluator& operator=(Evaluator&&) noexcept;

  /// Takes the graph's inputs in order. Throws `Error` if one does not fit its type, or if a node fails.
  std::vector<Data> run(const std::vector<Data>& inputs);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Runs one operator that has no body. An omitted operand is empty. Throws `Error` as its rule or kernel does.
std::vector<Tensor> evaluate(const Op& op, std::span<const std::optional<Tensor>> inputs, std::size_t outputs = 1);

/// `evaluate` for a `Builder`: it refuses results past `limits::folded_elements` before allocating them.
std::vector<Tensor> fold_constants(const Op& op, std::span<const std::optional<Tensor>> inputs, std::size_t outputs);

}  // namespace nir
