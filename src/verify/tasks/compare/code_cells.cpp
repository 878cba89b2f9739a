#include "src/verify/tasks/compare/code_cells.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace nir::verifier {
namespace {

double least_cells(const Box& box, InputCodes& model) {
  const Box codes = model.encode(box);
  double count = 1;
  for (const auto [lower, upper] : std::views::zip(codes.lower, codes.upper)) count *= upper - lower + 1;
  return count;
}

}  // namespace

std::optional<CodeCells> CodeCells::cut(const Box& box, std::span<InputCodes* const> models, std::size_t most,
                                        const std::stop_token& stop) {
  for (InputCodes* model : models) {
    if (least_cells(box, *model) > static_cast<double>(most)) return {};
  }
  auto all_runs = code_runs(box, models, stop);
  if (!all_runs) return {};
  CodeCells cells;
  cells.runs_ = *std::move(all_runs);
  for (const std::vector<Grid::Run>& runs : cells.runs_) {
    if (runs.size() > most / cells.count_) return {};
    if (runs.size() > 1) cells.varying_.push_back(cells.strides_.size());
    cells.strides_.push_back(cells.count_);
    cells.count_ *= runs.size();
  }
  return cells;
}

std::pair<CodeCells::Block, CodeCells::Block> CodeCells::Block::halves() const {
  const std::size_t input = std::ranges::max(std::views::iota(0UZ, first.size()), {},
                                             [this](std::size_t side) { return last[side] - first[side]; });
  std::pair both(*this, *this);
  both.first.last[input] = std::midpoint(first[input], last[input]);
  both.second.first[input] = both.first.last[input] + 1;
  return both;
}

CodeCells::Block CodeCells::whole() const { return {.first = block_of(0).first, .last = block_of(count_ - 1).last}; }

CodeCells::Block CodeCells::block_of(std::size_t cell) const {
  std::vector<std::uint32_t> at(runs_.size());
  for (const std::size_t input : varying_) at[input] = static_cast<std::uint32_t>(position(cell, input));
  return {.first = at, .last = at};
}

Box CodeCells::box_of(const Block& block) const {
  Box box;
  for (const auto& [runs, first, last] : std::views::zip(runs_, block.first, block.last)) {
    box.lower.push_back(runs[first].first);
    box.upper.push_back(runs[last].last);
  }
  return box;
}

std::vector<double> CodeCells::middle_of(std::size_t cell) const {
  std::vector<double> point(runs_.size());
  for (std::size_t input = 0; input < point.size(); ++input) {
    const Grid::Run& run = runs_[input][position(cell, input)];
    point[input] = run.first == run.last ? run.first : static_cast<float>(std::midpoint(run.first, run.last));
  }
  return point;
}

std::vector<std::pair<std::size_t, std::size_t>> CodeCells::neighbours_below(std::size_t cell) const {
  std::vector<std::pair<std::size_t, std::size_t>> neighbours;
  for (const std::size_t input : varying_) {
    if (position(cell, input) > 0) neighbours.emplace_back(cell - strides_[input], input);
  }
  return neighbours;
}

}  // namespace nir::verifier
