#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "src/verify/bounds/sweep.hpp"
#include "src/verify/reduce/quantized/point_runner.hpp"
#include "src/verify/resources/deadline.hpp"
#include "src/verify/tasks/compare/code_cells.hpp"
#include "src/verify/tasks/prepared_model.hpp"

namespace nir::verifier {

/// One of two models that are compared cell by cell. One that quantizes its inputs is a constant in each cell, and has
/// a table of its outputs. Any other is bounded and searched.
class ComparedModel {
 public:
  ComparedModel(const Graph& graph, const Box& inputs, Arithmetic arithmetic);

  /// Null unless the model quantizes every input that varies.
  InputCodes* codes() { return has_table_ ? &codes_ : nullptr; }
  bool has_table() const { return has_table_; }
  const PreparedGraph& prepared() const { return prepared_; }
  std::size_t output_size() const { return network_.output_size(); }

  /// Runs every cell. The table is of no use if the deadline has expired.
  void tabulate(const CodeCells& cells, std::size_t threads, const Deadline& deadline);

  /// Ranges of a cell's outputs, which cover every way of rounding.
  std::span<const double> lower(std::size_t cell) const { return row(table_.lower, cell); }
  std::span<const double> upper(std::size_t cell) const { return row(table_.upper, cell); }

  /// Proved ranges of the outputs over a box.
  Box bound(const Box& inputs, const std::stop_token& stop);

  /// Ranges of the outputs at one input. Whatever the model can give there is within one of them.
  std::vector<Box> outcomes(std::span<const double> inputs);

 private:
  std::span<const double> row(std::span<const double> ends, std::size_t cell) const {
    return ends.subspan(cell * output_size(), output_size());
  }

  Graph graph_;  // Without functions.
  Network network_;
  PreparedGraph prepared_;
  InputCodes codes_;
  bool has_table_ = true;
  Box table_;
  PointRunner runner_;
  std::optional<Sweep> sweep_;
};

}  // namespace nir::verifier
