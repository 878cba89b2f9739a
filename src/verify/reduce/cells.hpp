#pragma once

#include <optional>
#include <vector>

#include <nir/graph.hpp>
#include <nir/query.hpp>
#include <nir/verify.hpp>

#include "src/verify/attack/replay.hpp"

namespace nir::verifier {

/// The same question about a model whose input only trees read. Their thresholds cut each feature into cells, within
/// which no output changes, so the new input is the number of a cell. Halving a range of reals would never arrive at a
/// threshold, while a range of integers can be parted there.
struct Cells {
  Graph graph;
  Query query;
  std::vector<std::vector<double>> cuts;  ///< By feature, rising. Cell `k` is above `k` of them.
};

/// Nothing for any other model, or if a constraint has a term in an input.
std::optional<Cells> in_cells(const Graph& graph, const Query& query);

/// Turns a result for the cells into one for the original query. Nothing if the region only touches its witness's cell.
std::optional<VerifyResult> carry_back(VerifyResult result, const Cells& cells, const Query& original,
                                       const Runnable& model);

}  // namespace nir::verifier
