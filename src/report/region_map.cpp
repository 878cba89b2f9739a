#include "src/report/region_map.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <functional>
#include <ranges>
#include <utility>

#include <nir/verifier.hpp>

namespace nir::report {
namespace {

constexpr std::size_t most_mapped_inputs = 8;
constexpr int deepest_tile = 5;
constexpr std::chrono::duration<double> time_for_map{1.5};
constexpr std::chrono::duration<double> time_for_tile{0.02};

struct Tile {
  std::vector<InputRange> box;
  Verdict verdict = Verdict::unknown;
  int depth = 0;
};

std::vector<Tile> quarters_of(const Tile& tile, std::span<const std::size_t> axes) {
  std::vector<Tile> parts{{.box = tile.box, .depth = tile.depth + 1}};
  for (const std::size_t axis : axes) {
    const Number middle = (tile.box[axis].lower + tile.box[axis].upper) / Number(2.0);
    for (Tile part : std::vector(parts)) {
      part.box[axis].lower = middle;
      parts.push_back(std::move(part));
    }
    for (Tile& part : std::span(parts).first(parts.size() / 2)) part.box[axis].upper = middle;
  }
  return parts;
}

}  // namespace

Json map_region(const Problem& problem, const VerifyResult& result) {
  Query query = problem.query;
  if (query.regions.size() != 1) return {};
  const std::vector<InputRange> whole = query.regions.front().box;
  std::vector<std::size_t> axes;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    if (whole[i].lower < whole[i].upper) axes.push_back(i);
  }
  if (axes.empty() || axes.size() > most_mapped_inputs) return {};
  std::ranges::stable_sort(axes, std::greater(),
                           [&](std::size_t i) { return (whole[i].upper - whole[i].lower).rounded_down(); });
  const bool has_more = axes.size() > 2;
  axes.resize(std::min(axes.size(), 2UZ));
  std::ranges::sort(axes);

  const Verifier verifier(problem);
  const auto end = std::chrono::steady_clock::now() + time_for_map;
  Json::Array tiles;
  for (std::deque<Tile> open{{.box = whole, .verdict = result.verdict}}; !open.empty(); open.pop_front()) {
    const Tile tile = open.front();
    if (tile.verdict != Verdict::unsat && tile.depth < deepest_tile && std::chrono::steady_clock::now() < end) {
      for (Tile& part : quarters_of(tile, axes)) {
        query.regions.front().box = part.box;
        part.verdict = verifier.verify(query, {.timeout = time_for_tile, .threads = 1}).verdict;
        open.push_back(std::move(part));
      }
      continue;
    }
    const auto ends = [&](std::size_t axis) {
      return std::vector{tile.box[axis].lower.rounded_down(), tile.box[axis].upper.rounded_up()};
    };
    tiles.emplace_back(Json::Object{{"ranges", Json::array_of(axes, ends)}, {"verdict", to_string(tile.verdict)}});
  }
  return Json::Object{{"axes", axes}, {"has_more_axes", has_more}, {"tiles", std::move(tiles)}};
}

}  // namespace nir::report
