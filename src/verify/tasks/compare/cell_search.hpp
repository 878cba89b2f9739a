#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "src/verify/tasks/compare/compared_model.hpp"
#include "src/verify/tasks/compare/comparison_state.hpp"

namespace nir::verifier {

/// Compares where a model quantizes its inputs and the region has few enough codes to run them all. Bounds on the
/// other model clear whole blocks of cells, and the search takes the single cells that are left.
class CellSearch {
 public:
  /// Null if the method does not apply, or if time runs out before the tables are full.
  static std::unique_ptr<CellSearch> make(ComparisonState& state);

  CellSearch(ComparisonState& state, const Box& inputs);

  /// Lowers the study's bound to its limit or, if it has none, to what is observed. `unsat` if that is reached.
  Verdict bound();

  /// Nothing if it cannot tell.
  std::optional<Verdict> decide_classes();

 private:
  struct OpenBlock {
    CodeCells::Block block;
    double bound = 0;
    std::size_t worst_cell = 0;
  };

  /// The best that can be said of one cell.
  struct Settled {
    double bound = 0;
    bool on_target = false;
  };

  using Outcomes = std::vector<Box>;

  /// Null if both have tables.
  ComparedModel* searched_model();
  ComparedModel& tabled_model() { return models_[0].has_table() ? models_[0] : models_[1]; }

  OpenBlock assess(CodeCells::Block block, double known_bound);
  Settled settle(const OpenBlock& open);
  Settled search_cell(const OpenBlock& open, const Outcomes& outcomes);
  std::optional<std::size_t> class_in(ComparedModel& model, std::size_t cell);
  void look_across(std::size_t cell, std::size_t input);

  ComparisonState& state_;
  Box inputs_;
  std::array<ComparedModel, 2> models_;
  std::optional<CodeCells> cells_;
};

}  // namespace nir::verifier
