#pragma once

#include <stop_token>

#include <nir/bounds.hpp>
#include <nir/graph.hpp>

// What a value's type or function allows, however little the network's own bounds say of it.
namespace nir::verifier {

/// Whether a value is proved to be a number, of less than this magnitude, in the query's boxes.
bool stays_within(const Graph& graph, ValueId value, double limit, Arithmetic arithmetic, const Query& query,
                  const std::stop_token& stop);

/// Narrows each Softmax to the range from 0 to 1, unless it may be NaN. `network` must be `lower(graph)`.
void limit_softmaxes(const Graph& graph, const Network& network, const Query& query, const BoundsOptions& options,
                     Bounds& bounds);

/// Narrows each integer or boolean, which cannot be NaN, to the range of its type.
void limit_integers(const Graph& graph, const Network& network, Bounds& bounds);

/// Drops the cases that ask a final Softmax for a value below 0 or above 1, over the reals.
void drop_cases_beyond_softmax(Query& query, const Graph& graph, const Network& network, const std::stop_token& stop);

}  // namespace nir::verifier
