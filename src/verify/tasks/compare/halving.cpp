#include "src/verify/tasks/compare/halving.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include "src/verify/bounds/domain.hpp"
#include "src/verify/bounds/problem.hpp"
#include "src/verify/reduce/differential.hpp"
#include "src/verify/tasks/compare/best_first.hpp"

namespace nir::verifier {
namespace {

constexpr std::size_t most_box_entries = std::size_t{1} << 22;
constexpr double least_share = 0x1p-16;  // Of a region's side. What is left then is noise, which does not shrink.

struct OpenBox {
  Box box;
  std::size_t region = 0;
  double bound = 0;
};

OpenBox assessed(OpenBox open, const Network& pair, const BoundsOptions& options) {
  open.bound = std::min(open.bound, largest_magnitude(bound_difference(pair, open.box, options)));
  if (std::optional<Network> relaxed = relax_differentially(pair, open.box, options)) {
    open.bound = std::min(open.bound, largest_magnitude(bound_difference(*std::move(relaxed), open.box, options)));
  }
  return open;
}

/// The side that has been halved least often, if one is worth it.
std::optional<std::size_t> side_to_halve(const Box& box, const Box& whole) {
  std::optional<std::size_t> side;
  double largest = least_share;
  for (std::size_t i = 0; i < box.lower.size(); ++i) {
    const double share = (box.upper[i] - box.lower[i]) / (whole.upper[i] - whole.lower[i]);
    const double middle = std::midpoint(box.lower[i], box.upper[i]);
    if (share > largest && middle != box.lower[i] && middle != box.upper[i]) {
      largest = share;
      side = i;
    }
  }
  return side;
}

std::vector<double> middle_within(const Box& box, const Box& allowed) {
  std::vector<double> point = centre_of(box);
  for (std::size_t i = 0; i < point.size(); ++i) point[i] = std::clamp(point[i], allowed.lower[i], allowed.upper[i]);
  return point;
}

}  // namespace

double largest_magnitude(const Box& box) {
  double largest = 0;
  for (const auto [lower, upper] : std::views::zip(box.lower, box.upper)) largest = std::max({largest, -lower, upper});
  return largest;
}

Box bound_difference(Network pair, const Box& inputs, const BoundsOptions& options) {
  const std::size_t size = pair.output_size() / 2;
  SparseMap difference{.columns = 2 * size};
  for (std::size_t i = 0; i < size; ++i) {
    difference.entries.push_back({.column = i, .weight = 1});
    difference.entries.push_back({.column = size + i, .weight = -1});
    difference.end_row();
  }
  pair.set_output(pair.add(size, {.terms = {{.source = pair.output(), .map = std::move(difference)}}}));
  return compute_bounds(pair, inputs, options).output;
}

Verdict halve_boxes(ComparisonState& state, const Network& pair) {
  const BoundsOptions options{.threads = 1, .stop = state.deadline.token()};
  const std::vector<Grid> grids = input_grids(state.pair);
  std::vector<Box> wholes(state.region.regions.size());
  BestFirst<OpenBox> boxes(state);
  for (std::size_t region = 0; region < wholes.size(); ++region) {
    enclose(state.region.regions[region], wholes[region]);
    boxes.add({.box = wholes[region], .region = region, .bound = state.proved()});
  }
  return boxes.run([&](const OpenBox& top) {
    if (!std::isfinite(top.bound) || boxes.size() * pair.input_size() >= most_box_entries) return false;
    state.sampler.run(middle_within(top.box, typed_box(state.region.regions[top.region], grids)));
    const std::optional<std::size_t> side = side_to_halve(top.box, wholes[top.region]);
    if (!side) return false;
    OpenBox low = top;
    OpenBox high = top;
    low.box.upper[*side] = high.box.lower[*side] = std::midpoint(top.box.lower[*side], top.box.upper[*side]);
    boxes.add(assessed(std::move(low), pair, options));
    boxes.add(assessed(std::move(high), pair, options));
    return true;
  });
}

}  // namespace nir::verifier
