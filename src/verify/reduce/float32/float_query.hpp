#pragma once

#include <optional>
#include <stop_token>

#include <nir/graph.hpp>
#include <nir/query.hpp>
#include <nir/verify.hpp>

// A query that declares a float type has its literals and its own arithmetic in that type, while the search and the
// replay take both as exact.
namespace nir::verifier {

/// Whether a query declares a tensor with a float type, and so asks about the model as it runs.
bool declares_floats(const Query& query);

/// The same query as a tool reads it that computes in float32, whatever the query declares.
Query read_in_float32(Query query);

/// A query that has all the counterexamples that this one has with rounding. Nothing if rounding may move the bounds on
/// its inputs without a known limit. The graph must fit the query.
std::optional<Query> widened_by_rounding(Query query, const Graph& graph, const std::stop_token& stop);

/// Whether a witness meets the query both exactly and with rounding.
bool holds_with_rounding(const Query& query, const Witness& witness);

/// For a witness that does not: a query whose counterexamples, if they are of about that size, keep clear of rounding.
Query narrowed_by_rounding(const Query& query, const Witness& witness);

}  // namespace nir::verifier
