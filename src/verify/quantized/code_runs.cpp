#include "src/verify/quantized/code_runs.hpp"

#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

/// For each input, the greatest value up to `box.upper` that has the codes of `box.lower`. They are monotone, so this
/// is a bisection, of all inputs at once.
std::vector<double> ends_of_first_runs(Box box, std::span<InputCodes* const> models) {
  const Grid floats(ElementType::float32);
  std::vector<std::vector<double>> wanted;
  for (InputCodes* model : models) wanted.push_back(model->encode(box.lower));
  for (std::vector<double> point = box.upper; box.lower != box.upper;) {
    std::vector same(point.size(), true);
    for (const auto& [model, codes] : std::views::zip(models, wanted)) {
      const std::vector<double> reached = model->encode(point);
      for (std::size_t i = 0; i < point.size(); ++i) {
        same[i] = same[i] && reached[model->place_of(i)] == codes[model->place_of(i)];
      }
    }
    for (std::size_t i = 0; i < point.size(); ++i) {
      if (box.lower[i] == box.upper[i]) continue;
      if (same[i]) {
        box.lower[i] = point[i];
      } else {
        box.upper[i] = floats.at_or_below(std::nextafter(point[i], -infinity));
      }
      point[i] = floats.at_or_above(std::midpoint(box.lower[i], box.upper[i]));
    }
  }
  return std::move(box.lower);
}

}  // namespace

std::optional<std::vector<std::vector<Grid::Run>>> code_runs(Box box, std::span<InputCodes* const> models,
                                                             const std::stop_token& stop) {
  const Grid floats(ElementType::float32);
  std::vector<std::vector<Grid::Run>> all(box.lower.size());
  for (bool more = true; more;) {
    if (stop.stop_requested()) return {};
    more = false;
    const std::vector<double> ends = ends_of_first_runs(box, models);
    for (auto [runs, first, last, end] : std::views::zip(all, box.lower, box.upper, ends)) {
      if (runs.empty() || runs.back().last < last) runs.push_back({.first = first, .last = end});
      first = end < last ? floats.at_or_above(std::nextafter(end, infinity)) : last;
      more = more || end < last;
    }
  }
  return all;
}

}  // namespace nir::verifier
