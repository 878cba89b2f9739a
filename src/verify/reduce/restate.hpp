#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <nir/graph.hpp>
#include <nir/query.hpp>
#include <nir/verify.hpp>

#include "src/verify/reduce/restated_graph.hpp"

namespace nir::verifier {

/// The same question in the terms that the search knows. Inputs that the query holds equal are one input, so that no
/// box has to shrink onto a diagonal, each product of variables is a further output, and whole numbers and truth values
/// have an integer type.
struct Restatement {
  Graph graph;
  Query query;
  std::vector<std::uint32_t> input_of;  ///< For each input of the original, the one that stands for it.
  bool may_overflow = false;            ///< If so, `unsat` of it says nothing of the original.
};

std::vector<const Constraint*> constraints_of_every_case(const Query& query);

/// Nothing if the query is in those terms already.
std::optional<Restatement> restate(const Graph& graph, const Query& query, ProofBy proof);

/// Whether a witness is in a region and meets one of its cases, in exact arithmetic.
bool holds_exactly(const Query& query, const Witness& witness);

/// Turns a result for the restatement into one for the original query.
VerifyResult carry_back(VerifyResult result, const Restatement& restatement, const Query& original);

}  // namespace nir::verifier
