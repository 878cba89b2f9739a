#include "tests/verify/networks.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <variant>

#include <nir/vnnlib.hpp>

#include "src/verify/network/curves.hpp"
#include "src/verify/network/entries.hpp"

namespace nir::test {
namespace {

LayerId as_output(Network& network, LayerId id) {
  network.set_output(id);
  return id;
}

std::vector<double> random_numbers(Random& random, std::size_t count, double largest = 1) {
  std::vector<double> numbers(count);
  std::ranges::generate(numbers, [&] { return uniform(random, -largest, largest); });
  return numbers;
}

LinearMap random_map(Random& random, std::size_t rows, std::size_t columns) {
  const std::size_t kind = between(random, 0, 4);
  if (kind == 0 && rows == columns) return SparseMap::identity(rows);
  if (kind == 1) {
    return ConvolutionMap{.width = {.input = columns, .output = rows, .kernel = 3, .padding = 1},
                          .weights = random_numbers(random, 3)};
  }
  if (kind != 2) return DenseMap{.rows = rows, .columns = columns, .weights = random_numbers(random, rows * columns)};
  SparseMap sparse{.columns = columns};
  for (std::size_t row = 0; row < rows; ++row) {
    for (const double weight : random_numbers(random, between(random, 0, 3))) {
      sparse.entries.push_back({.column = between(random, 0, columns - 1), .weight = weight});
    }
    sparse.end_row();
  }
  return sparse;
}

LayerId add_random_affine(Random& random, Network& network, std::size_t size) {
  const LayerId last = network.layers().size() - 1;
  layer::Affine affine{.bias = random_numbers(random, size, 0.5)};
  affine.terms.push_back({.source = last, .map = random_map(random, size, network[last].size)});
  if (between(random, 0, 2) == 0) {
    const LayerId earlier = between(random, 0, last);
    affine.terms.push_back({.source = earlier, .map = random_map(random, size, network[earlier].size)});
  }
  return network.add(size, std::move(affine));
}

ConvolutionMap random_convolution(Random& random, std::size_t channels, std::size_t side) {
  const std::size_t groups = between(random, 1, 2);
  const std::size_t stride = between(random, 1, 2);
  const std::size_t dilation = between(random, 1, 2);
  const ConvolutionMap::Axis axis{.input = side,
                                  .output = (side + stride - 1) / stride,
                                  .kernel = 3,
                                  .stride = stride,
                                  .dilation = dilation,
                                  .padding = dilation};
  ConvolutionMap map{.groups = groups, .input_channels = channels, .output_channels = 8, .height = axis, .width = axis};
  while (map.weights.size() < channels / groups * 8 * 9) map.weights.push_back(uniform(random, -0.5, 0.5));
  return map;
}

}  // namespace

double uniform(Random& random, double lowest, double highest) {
  return std::uniform_real_distribution(lowest, highest)(random);
}

std::size_t between(Random& random, std::size_t lowest, std::size_t highest) {
  return std::uniform_int_distribution(lowest, highest)(random);
}

LayerId dense(Network& network, LayerId source, const std::vector<std::vector<double>>& rows,
              std::vector<double> bias) {
  DenseMap map{.rows = rows.size(), .columns = network[source].size};
  for (const std::vector<double>& row : rows) map.weights.append_range(row);
  return as_output(network,
                   network.add(rows.size(), {.terms = {{.source = source, .map = map}}, .bias = std::move(bias)}));
}

LayerId relu(Network& network, LayerId source) { return as_output(network, network.add({.source = source})); }

LayerId leaky_relu(Network& network, LayerId source, double slope) {
  const std::vector slopes(network[source].size, slope);
  return as_output(network, network.add({.source = source, .curve = Curve::leaky_relu, .parameters = slopes}));
}

Network random_network(Random& random, std::size_t inputs, std::size_t layers) {
  Network network(inputs);
  for (std::size_t count = 0; count < layers; ++count) {
    const std::size_t size = between(random, 0, 5) == 0 ? 19 : between(random, 2, 9);
    const LayerId id = add_random_affine(random, network, size);
    const std::size_t curve = between(random, 0, 4);
    if (curve > 1) relu(network, id);
    if (curve == 1) {
      network.add({.source = id, .curve = Curve::leaky_relu, .parameters = random_numbers(random, size, 2)});
    }
  }
  network.set_output(add_random_affine(random, network, 2));
  return network;
}

Network random_convolutions(Random& random, std::size_t side, std::size_t layers) {
  std::size_t channels = 2;
  Network network(channels * side * side);
  for (std::size_t count = 0; count < layers; ++count) {
    const ConvolutionMap map = random_convolution(random, channels, side);
    relu(network, network.add(row_count(map), {.terms = {{network.output(), map}}}));
    side = map.width.output;
    channels = map.output_channels;
  }
  return network;
}

Network widened(const Network& network, std::size_t copies) {
  Network wide(2 * copies);
  std::vector means(2, std::vector(2 * copies, 0.0));
  for (std::size_t i = 0; i < 2 * copies; ++i) means[i / copies][i] = 1 / static_cast<double>(copies);
  dense(wide, Network::input, means);
  for (Layer layer : network.layers().subspan(1)) {
    if (auto* affine = std::get_if<layer::Affine>(&layer.operation)) {
      for (auto& term : affine->terms) ++term.source;
      wide.add(layer.size, std::move(*affine));
    } else {
      auto& activation = std::get<layer::Activation>(layer.operation);
      ++activation.source;
      wide.add(std::move(activation));
    }
  }
  wide.set_output(network.output() + 1);
  return wide;
}

Box cube(std::size_t inputs) { return {.lower = std::vector(inputs, -1.0), .upper = std::vector(inputs, 1.0)}; }

Box random_box(Random& random, std::size_t inputs) {
  Box box{.lower = random_numbers(random, inputs)};
  for (const double lower : box.lower) box.upper.push_back(lower + uniform(random, 0, 2));
  return box;
}

std::vector<double> random_point(Random& random, const Box& box) {
  std::vector<double> point(box.lower.size());
  std::ranges::transform(box.lower, box.upper, point.begin(), [&](double lower, double upper) {
    return std::clamp(std::lerp(lower, upper, uniform(random, -0.25, 1.25)), lower, upper);
  });
  return point;
}

namespace {

Number activated(const layer::Activation& activation, std::size_t element, const Number& z) {
  if (activation.curve == Curve("square")) return z * z;
  return z.sign() < 0 ? Number(slope_below_zero(activation, element)) * z : z;
}

}  // namespace

std::vector<std::vector<Number>> evaluate_exactly(const Network& network, std::span<const double> point) {
  std::vector<std::vector<Number>> values;
  for (const Layer& layer : network.layers()) {
    std::vector<Number> own(layer.size);
    for (std::size_t i = 0; i < layer.size; ++i) {
      if (const auto* affine = std::get_if<layer::Affine>(&layer.operation)) {
        if (!affine->bias.empty()) own[i] = Number(affine->bias[i]);
        for (const auto& term : affine->terms) {
          for_each_entry(term.map, i, [&](std::size_t column, double weight) {
            own[i] = own[i] + Number(weight) * values[term.source][column];
          });
        }
      } else if (const auto* activation = std::get_if<layer::Activation>(&layer.operation)) {
        own[i] = activated(*activation, i, values[activation->source][i]);
      } else if (const auto* product = std::get_if<layer::Product>(&layer.operation)) {
        const auto [x, y] = product->factors[i];
        own[i] = values[x.layer][x.index] * values[y.layer][y.index];
      } else {
        own[i] = Number(point[i]);
      }
    }
    values.push_back(std::move(own));
  }
  return values;
}

Query conjunction_over(const Box& box, std::vector<Constraint> constraints) {
  Region region{.cases = {Case{}}};
  for (std::size_t i = 0; i < box.lower.size(); ++i) {
    region.box.push_back({.lower = Number(box.lower[i]), .upper = Number(box.upper[i])});
  }
  for (std::uint32_t index = 0; index < constraints.size(); ++index) region.cases.front().push_back(index);
  return {.constraints = std::move(constraints), .regions = {region}};
}

Query on_the_square(std::string_view assertions) {
  return parse_query(std::string(R"(
    (declare-const X_0 Real) (declare-const X_1 Real) (declare-const Y_0 Real) (declare-const Y_1 Real)
    (assert (and (>= X_0 -1) (<= X_0 1) (>= X_1 -1) (<= X_1 1)))
  )")
                         .append(assertions));
}

}  // namespace nir::test
