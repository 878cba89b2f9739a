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

CodeCells::Block CodeCells::whole() const { return {.lower = block_of(0).lower, .upper = block_of(count_ - 1).upper}; }

CodeCells::Block CodeCells::block_of(std::size_t cell) const {
  std::vector<double> at;
  at.reserve(varying_.size());
  for (const std::size_t input : varying_) at.push_back(static_cast<double>(position(cell, input)));
  return {.lower = at, .upper = at};
}

std::size_t CodeCells::first_cell(const Block& block) const {
  std::size_t cell = 0;
  for (const auto [input, first] : std::views::zip(varying_, block.lower)) {
    cell += static_cast<std::size_t>(first) * strides_[input];
  }
  return cell;
}

Box CodeCells::box_of(const Block& block) const {
  Box box;
  for (const std::vector<Grid::Run>& runs : runs_) {
    box.lower.push_back(runs.front().first);
    box.upper.push_back(runs.back().last);
  }
  for (const auto [input, first, last] : std::views::zip(varying_, block.lower, block.upper)) {
    box.lower[input] = runs_[input][static_cast<std::size_t>(first)].first;
    box.upper[input] = runs_[input][static_cast<std::size_t>(last)].last;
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
