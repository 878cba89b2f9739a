#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include <nir/evaluator.hpp>
#include <nir/graph.hpp>

namespace nir::verifier {

/// A graph as it runs where some of its groups of DequantizeLinear, an operator and QuantizeLinear are each replaced by
/// one integer kernel. Each thread needs its own.
class FusedKernels {
 public:
  using Test = std::function<bool(std::span<const double> outputs)>;

  /// The graph has fixed shapes and no functions.
  explicit FusedKernels(const Graph& graph);

  /// Looks, among all choices of one or more groups to fuse, for one whose outputs pass the test, and names
  /// them, such as `QGemm at node "fc2"`. After a stop, finding nothing means nothing.
  std::optional<std::string> find(std::span<const double> inputs, const Test& test, const std::stop_token& stop);

 private:
  Graph graph_;
  std::vector<std::string> kernels_;
  // The graph with a further input for each group, which fuses it, and two further outputs: its result in both forms.
  std::optional<Evaluator> switchable_;
};

}  // namespace nir::verifier
