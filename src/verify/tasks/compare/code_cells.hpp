#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <stop_token>
#include <utility>
#include <vector>

#include <nir/bounds.hpp>

#include "src/verify/bounds/grid.hpp"
#include "src/verify/reduce/quantized/input_codes.hpp"

namespace nir::verifier {

/// A box of float32 inputs, cut into cells within which some models' first quantizers give the same quantized values
/// (codes) throughout. To such a model, a cell is one input.
class CodeCells {
 public:
  /// Neighbouring cells that form a box: for each input with several runs, the positions of the first and the last.
  using Block = Box;

  static bool is_one_cell(const Block& block) { return block.lower == block.upper; }

  /// Each model must quantize every input that varies. Nothing if there are more cells than `most`, or after a stop.
  static std::optional<CodeCells> cut(const Box& box, std::span<InputCodes* const> models, std::size_t most,
                                      const std::stop_token& stop);

  std::size_t count() const { return count_; }
  Block whole() const;
  Block block_of(std::size_t cell) const;
  std::size_t first_cell(const Block& block) const;
  Box box_of(const Block& block) const;
  std::vector<double> middle_of(std::size_t cell) const;

  /// The next cell down along each input that has one, with that input.
  std::vector<std::pair<std::size_t, std::size_t>> neighbours_below(std::size_t cell) const;

  void for_each_cell(const Block& block, auto&& visit) const {
    std::vector<double> at = block.lower;
    std::size_t cell = first_cell(block);
    for (bool more = true; more;) {
      visit(cell);
      more = false;
      for (std::size_t side = 0; side < at.size() && !more; ++side) {
        const std::size_t stride = strides_[varying_[side]];
        more = at[side] < block.upper[side];
        cell = more ? cell + stride : cell - (static_cast<std::size_t>(at[side] - block.lower[side]) * stride);
        at[side] = more ? at[side] + 1 : block.lower[side];
      }
    }
  }

 private:
  std::size_t position(std::size_t cell, std::size_t input) const {
    return cell / strides_[input] % runs_[input].size();
  }

  std::vector<std::vector<Grid::Run>> runs_;  // By input, rising.
  std::vector<std::size_t> strides_;
  std::vector<std::size_t> varying_;  // The inputs with more than one run.
  std::size_t count_ = 1;
};

}  // namespace nir::verifier
