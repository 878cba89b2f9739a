#include <algorithm>
#include <numeric>
#include <ranges>

#include <nir/compare.hpp>

#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/lower/inlining.hpp"
#include "src/verify/quantized/input_codes.hpp"

namespace nir {
namespace {

constexpr double far_out = 0x1p24;
constexpr int halvings = 56;

/// For each input, about where its code first changes on the way in from `outside`.
std::vector<double> edges(verifier::InputCodes& codes, std::size_t size, double outside) {
  std::vector saturated(size, outside);
  std::vector inside(size, -outside);
  const std::vector<double> last_codes = codes.encode(saturated);
  for (int count = 0; count < halvings; ++count) {
    std::vector<double> middle(size);
    std::ranges::transform(saturated, inside, middle.begin(), [](double a, double b) { return std::midpoint(a, b); });
    const std::vector<double> reached = codes.encode(middle);
    for (std::size_t i = 0; i < size; ++i) {
      (reached[codes.place_of(i)] == last_codes[codes.place_of(i)] ? saturated : inside)[i] = middle[i];
    }
  }
  return inside;
}

}  // namespace

std::optional<Query> calibrated_region(const Graph& graph) {
  const auto is_fixed = [&](ValueId input) { return graph.type(input).extents().has_value(); };
  if (graph.inputs().empty() || !std::ranges::all_of(graph.inputs(), is_fixed)) return {};
  verifier::InputCodes codes(lowering::inline_bodies(graph));
  const std::size_t size = verifier::input_types(graph).size();
  if (!std::ranges::all_of(std::views::iota(0UZ, size), [&](std::size_t i) { return codes.is_quantized(i); })) {
    return {};
  }
  Query query{.regions = {{}}};
  for (const auto [lower, upper] : std::views::zip(edges(codes, size, -far_out), edges(codes, size, far_out))) {
    if (lower > upper) return {};
    query.regions.front().box.push_back({.lower = Number(lower), .upper = Number(upper)});
  }
  return query;
}

}  // namespace nir
