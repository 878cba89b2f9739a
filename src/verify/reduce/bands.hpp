#pragma once

#include <optional>
#include <vector>

#include <nir/graph.hpp>
#include <nir/query.hpp>

namespace nir::verifier {

/// The same question over the reals, in other variables. Where all cases keep a sum of inputs within a thin band, that
/// sum takes the place of one of them, so that a box follows the band. Brightness is then one wide variable.
struct Straightened {
  Graph graph;
  Query query;
  std::vector<std::vector<Term>> rows;  ///< Each input of the original as a sum of the variables.
  std::vector<bool> is_band;            ///< By variable.

  /// Inputs of the original at and near a point of the variables. Rounding takes a point on a band's edge out of it.
  std::vector<std::vector<double>> inputs_near(std::span<const double> variables) const;
};

/// Nothing if there is no such band, or the query or the model has more than boxes of floats and linear constraints.
std::optional<Straightened> straighten_bands(const Graph& graph, const Query& query);

}  // namespace nir::verifier
