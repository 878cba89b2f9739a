#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "src/verify/proof/maximum_ledger.hpp"
#include "src/verify/tasks/compare/compared_model.hpp"
#include "src/verify/tasks/compare/comparison_state.hpp"

namespace nir::verifier {

/// The bounds and searches that a ledger trusts where a model quantizes its inputs, and the region has few enough
/// quantized values to run them all. Such a model has a table of its outputs, with a row for each cell.
class CellObjectives {
 public:
  /// Null if the method does not apply, or if time runs out before the tables are full.
  static std::unique_ptr<CellObjectives> make(const ComparisonState& state);

  CellObjectives(const ComparisonState& state, const Box& inputs);

  const CodeCells& cells() const { return *cells_; }
  bool both_have_tables() const { return models_[0].has_table() && models_[1].has_table(); }

  /// The largest difference over blocks of cells. The hint is the cell with the largest bound. A single cell has a full
  /// bound if both models have tables, and can otherwise be searched.
  MaximumLedger::Objective difference();

  /// The ranges of the tabulated model's outputs in a cell, over all ways of rounding. Nothing unless they are finite.
  const std::optional<Box>& constants_in(std::size_t cell);

  /// One where the top classes differ. It proves nothing until `classify` has been called for every cell.
  MaximumLedger::Objective class_change();

  /// The top class in a cell, if every way of rounding gives the same one in each model that has a table.
  std::optional<std::size_t> classify(std::size_t cell);

  /// Nothing if a cell has no class yet.
  std::optional<std::size_t> class_of(std::size_t cell) const;

  /// The class of all cells, if they have the same.
  std::optional<std::size_t> common_class() const;

 private:
  ComparedModel& tabled_model() { return models_[models_[0].has_table() ? 0 : 1]; }
  ComparedModel& other_model() { return models_[models_[0].has_table() ? 1 : 0]; }

  MaximumLedger::Estimate bound_block(const Box& block);
  double bound_cell(std::size_t cell);
  std::optional<std::size_t> class_in(ComparedModel& model, std::size_t cell);

  const Deadline& deadline_;
  Box inputs_;
  std::array<ComparedModel, 2> models_;
  std::optional<CodeCells> cells_;
  std::optional<std::size_t> constants_cell_;  // The cell that `constants_` is of.
  std::optional<Box> constants_;
  std::vector<std::optional<std::size_t>> classes_;  // By cell.
};

}  // namespace nir::verifier
