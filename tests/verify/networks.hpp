#pragma once

#include <cstddef>
#include <random>
#include <span>
#include <string_view>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/network.hpp>
#include <nir/query.hpp>

namespace nir::test {

using Random = std::mt19937_64;

inline Random seeded(Random::result_type seed) { return Random(seed); }
double uniform(Random& random, double lowest, double highest);
std::size_t between(Random& random, std::size_t lowest, std::size_t highest);

/// Appends a layer, and makes it the output.
LayerId dense(Network& network, LayerId source, const std::vector<std::vector<double>>& rows,
              std::vector<double> bias = {});
LayerId relu(Network& network, LayerId source);
LayerId leaky_relu(Network& network, LayerId source, double slope);

/// A DAG with every kind of map and curve, and two outputs.
Network random_network(Random& random, std::size_t inputs, std::size_t layers);
/// A chain of convolutions with ReLUs, on a square image.
Network random_convolutions(Random& random, std::size_t side, std::size_t layers);
/// The same function of two means, each of `copies` inputs. There are then too many inputs to split, but over the cube
/// it has the values that it had over the square. `copies` must be a power of two.
Network widened(const Network& network, std::size_t copies);
/// Every input from -1 to 1.
Box cube(std::size_t inputs);
Box random_box(Random& random, std::size_t inputs);
/// A third of its coordinates are on faces of the box.
std::vector<double> random_point(Random& random, const Box& box);

/// Every layer's elements, without rounding.
std::vector<std::vector<Number>> evaluate_exactly(const Network& network, std::span<const double> point);

/// A query whose one case has these constraints.
Query conjunction_over(const Box& box, std::vector<Constraint> constraints);

/// A query about X_0 and X_1, both from -1 to 1, and Y_0 and Y_1.
Query on_the_square(std::string_view assertions);

}  // namespace nir::test
