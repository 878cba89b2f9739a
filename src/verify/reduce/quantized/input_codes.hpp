#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/evaluator.hpp>
#include <nir/graph.hpp>

#include "src/verify/bounds/grid.hpp"

namespace nir::verifier {

/// The quantizers at the front of a model. Where an input reaches one through nothing but monotone operations on single
/// elements, the rest of the model sees only the code of each element. Any other input stands for itself.
///
/// Inputs are flat in the model's order, and codes in that of `values()`. It runs the evaluator, so each thread needs
/// its own.
class InputCodes {
 public:
  /// The graph has fixed shapes and no functions. A tensor with `constrained` inputs stays as it is if it is large.
  explicit InputCodes(const Graph& graph, std::span<const std::size_t> constrained = {});

  /// For each of the graph's inputs, its codes or itself.
  std::span<const ValueId> values() const { return values_; }

  /// An input's index among the codes.
  std::size_t code_index_of(std::size_t input) const { return code_indices_[input]; }
  bool is_quantized(std::size_t input) const { return quantized_[input]; }

  std::vector<double> encode(std::span<const double> inputs);

  /// The least and the greatest codes over a box whose ends are values of the inputs' types.
  Box encode(const Box& inputs);

  /// A point of such a box that has these codes, or nothing if it has none. It is near the middle of all that do.
  std::optional<std::vector<double>> decode(std::span<const double> codes, Box inputs);

 private:
  Graph graph_;
  std::vector<ValueId> values_;
  std::vector<std::size_t> code_indices_;
  std::vector<bool> quantized_;
  std::optional<Evaluator> front_;
};

/// For each input of a box, the rising runs of float32 values within which no model's code changes. Each model must
/// quantize every input that varies. Nothing after a stop.
std::optional<std::vector<std::vector<Grid::Run>>> code_runs(Box box, std::span<InputCodes* const> models,
                                                             const std::stop_token& stop);

}  // namespace nir::verifier
