#pragma once

#include <stop_token>

#include <nir/graph.hpp>
#include <nir/query.hpp>

namespace nir::verifier {

/// Whether a query declares a tensor with a float type, and so asks about the model as it runs.
bool declares_floats(const Query& query);

/// Such a query has its literals and its own sums in that type. This one has all the counterexamples that any rounding
/// of them allows. The graph must fit the query.
Query with_own_rounding(Query query, const Graph& graph, const std::stop_token& stop);

/// The query with each strict bound on a float moved inwards, if its literal rounds that way. A counterexample of this
/// one meets those bounds whether their literals are exact or rounded.
Query inside_rounded_literals(Query query);

}  // namespace nir::verifier
