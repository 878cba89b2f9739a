// A verifier in a hundred lines: `zonotope MODEL QUERY`. docs/guide/writing-a-verifier.md walks through it.
// It prints "unsat" or "unknown", and then each output's range in each region. Unlike nir, it ignores its own rounding.
#include <algorithm>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include <nir/eigen.hpp>
#include <nir/load.hpp>
#include <nir/problem.hpp>
#include <nir/vnnlib.hpp>

namespace {

/// The points `centre + generators * e`, where each element of `e` is from -1 to 1.
struct Zonotope {
  Eigen::VectorXd centre;
  Eigen::MatrixXd generators;

  Eigen::VectorXd radius() const { return generators.cwiseAbs().rowwise().sum(); }
};

Zonotope of_box(const std::vector<nir::InputRange>& box) {
  Eigen::VectorXd lower(box.size());
  Eigen::VectorXd upper(box.size());
  for (Eigen::Index i = 0; i < lower.size(); ++i) {
    lower[i] = box[i].lower.rounded_down();
    upper[i] = box[i].upper.rounded_up();
  }
  return {(lower + upper) / 2, ((upper - lower) / 2).asDiagonal()};
}

Zonotope affine(const nir::Layer& layer, const std::vector<Zonotope>& earlier) {
  Zonotope sum{nir::bias_of(layer), {}};
  sum.generators.setZero(sum.centre.size(), earlier.back().generators.cols());
  for (const auto& [source, map] : std::get<nir::layer::Affine>(layer.operation).terms) {
    const nir::SparseMatrix weights = nir::to_sparse_matrix(map);
    sum.centre += weights * earlier[source].centre;
    sum.generators.leftCols(earlier[source].generators.cols()) += weights * earlier[source].generators;
  }
  return sum;
}

Zonotope relu(Zonotope z, Eigen::Index symbols) {
  const Eigen::VectorXd lower = z.centre - z.radius();
  const Eigen::VectorXd upper = z.centre + z.radius();
  const Eigen::Index crossing = (lower.array() < 0 && upper.array() > 0).count();
  z.generators.conservativeResizeLike(Eigen::MatrixXd::Zero(z.centre.size(), symbols + crossing));
  for (Eigen::Index i = 0; i < z.centre.size(); ++i) {
    if (lower[i] >= 0) continue;
    const double slope = upper[i] > 0 ? upper[i] / (upper[i] - lower[i]) : 0;
    const double half_gap = -slope * lower[i] / 2;
    z.centre[i] = (slope * z.centre[i]) + half_gap;
    z.generators.row(i) *= slope;
    if (upper[i] > 0 && lower[i] < 0) z.generators(i, symbols++) = half_gap;
  }
  return z;
}

std::vector<Zonotope> propagate(const nir::Network& network, const nir::Region& region) {
  std::vector<Zonotope> layers{of_box(region.box)};
  for (const nir::Layer& layer : network.layers().subspan(1)) {
    const auto* linear = std::get_if<nir::layer::Affine>(&layer.operation);
    const auto* curve = std::get_if<nir::layer::Activation>(&layer.operation);
    if (linear != nullptr && linear->is_certain()) {
      layers.push_back(affine(layer, layers));
    } else if (curve != nullptr && curve->curve == nir::Curve::relu) {
      layers.push_back(relu(layers[curve->source], layers.back().generators.cols()));
    } else {
      throw std::runtime_error("cannot handle this layer: " + std::string(linear ? "rounded affine" : kind_of(layer)));
    }
  }
  return layers;
}

bool is_impossible(const nir::Constraint& constraint, const Zonotope& x, const Zonotope& y) {
  Zonotope sum{Eigen::VectorXd::Zero(1), Eigen::MatrixXd::Zero(1, y.generators.cols())};
  const auto add = [&](const nir::Term& term, const Zonotope& z) {
    sum.centre[0] += term.coefficient.rounded_down() * z.centre[term.index];
    sum.generators.leftCols(z.generators.cols()) += term.coefficient.rounded_down() * z.generators.row(term.index);
  };
  for (const nir::Term& term : constraint.inputs) add(term, x);
  for (const nir::Term& term : constraint.outputs) add(term, y);
  return sum.centre[0] - sum.radius()[0] > constraint.bound.rounded_up();
}

}  // namespace

int main(int count, char** words) try {
  if (count != 3) throw std::runtime_error("usage: zonotope MODEL QUERY");
  const auto [graph, network, query] = nir::pose(nir::load(words[1]).graph, nir::read_query(words[2]));
  if (!query.products.empty()) throw std::runtime_error("cannot handle a query that multiplies variables");
  bool proved = true;
  std::vector<Zonotope> outputs;
  for (const nir::Region& region : query.regions) {
    const std::vector<Zonotope> layers = propagate(network, region);
    const Zonotope& y = outputs.emplace_back(layers[network.output()]);
    const auto fails = [&](std::uint32_t index) { return is_impossible(query.constraints[index], layers.front(), y); };
    for (const nir::Case& bad : region.cases) proved = proved && std::ranges::any_of(bad, fails);
  }
  std::cout << (proved ? "unsat\n" : "unknown\n");
  const Eigen::IOFormat line(Eigen::FullPrecision, Eigen::DontAlignCols, " ", " ", "", "", "", "\n");
  for (const Zonotope& y : outputs) {
    std::cout << "lower " << (y.centre - y.radius()).format(line) << "upper " << (y.centre + y.radius()).format(line);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
