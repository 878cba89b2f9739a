#include "tests/verify/enumeration.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>
#include <variant>
#include <vector>

namespace nir::test {
namespace {

struct Vertex {
  std::array<double, 2> point;
  std::vector<std::vector<double>> values;
};

using Polygon = std::vector<Vertex>;
using Measure = std::function<double(const Vertex&)>;

Vertex vertex_at(const Network& network, double x, double y) {
  const std::array point{x, y};
  return {.point = point, .values = network.evaluate(point)};
}

/// Cuts each polygon where a function that is linear on it changes sign.
std::vector<Polygon> cut(const Network& network, std::vector<Polygon> polygons, const Measure& measure) {
  std::vector<Polygon> pieces;
  for (Polygon& polygon : polygons) {
    const auto [least, most] = std::ranges::minmax_element(polygon, {}, measure);
    if (measure(*least) > -1e-13 || measure(*most) < 1e-13) {
      pieces.push_back(std::move(polygon));
      continue;
    }
    std::array<Polygon, 2> sides;
    for (std::size_t i = 0; i < polygon.size(); ++i) {
      const Vertex& from = polygon[i];
      const Vertex& to = polygon[(i + 1) % polygon.size()];
      sides[measure(from) < 0 ? 0 : 1].push_back(from);
      if ((measure(from) < 0) == (measure(to) < 0)) continue;
      const double share = measure(from) / (measure(from) - measure(to));
      const Vertex crossing = vertex_at(network, std::lerp(from.point[0], to.point[0], share),
                                        std::lerp(from.point[1], to.point[1], share));
      for (Polygon& side : sides) side.push_back(crossing);
    }
    pieces.append_range(sides);
  }
  return pieces;
}

}  // namespace

double greatest_minimum(const Network& network, const Box& box, std::array<std::size_t, 2> outputs) {
  std::vector<Polygon> polygons{
      {vertex_at(network, box.lower[0], box.lower[1]), vertex_at(network, box.upper[0], box.lower[1]),
       vertex_at(network, box.upper[0], box.upper[1]), vertex_at(network, box.lower[0], box.upper[1])}};
  for (const Layer& layer : network.layers()) {
    const auto* activation = std::get_if<layer::Activation>(&layer.operation);
    for (std::size_t i = 0; activation != nullptr && i < layer.size; ++i) {
      polygons = cut(network, std::move(polygons), [&](const Vertex& at) { return at.values[activation->source][i]; });
    }
  }
  const auto output = [&](const Vertex& at, std::size_t which) { return at.values[network.output()][outputs[which]]; };
  polygons = cut(network, std::move(polygons), [&](const Vertex& at) { return output(at, 0) - output(at, 1); });
  double greatest = -std::numeric_limits<double>::infinity();
  for (const Polygon& polygon : polygons) {
    for (const Vertex& at : polygon) greatest = std::max(greatest, std::min(output(at, 0), output(at, 1)));
  }
  return greatest;
}

}  // namespace nir::test
