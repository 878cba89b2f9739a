#pragma once

#include <optional>
#include <vector>

#include <nir/graph.hpp>
#include <nir/query.hpp>

// A classifier's last operator often keeps the order of its scores, and so hides nothing that a query asks about. The
// scores are far easier to bound and to attack.
namespace nir::verifier {

/// The outputs with scores in place of each Softmax or LogSoftmax output that the query only compares within one line.
/// Over the reals the same query holds of both at the same inputs. Nothing if there is no such output.
std::optional<std::vector<Output>> without_final_softmax(const Graph& graph, const Query& query);

/// The graph with the scores as its output, if its one output is the one position of the greatest of them.
std::optional<Graph> without_final_argmax(const Graph& graph);

/// For such a graph, the query in terms of its scores. Nothing if a constraint has the position and an input.
std::optional<Query> about_scores(const Graph& graph, const Query& query);

}  // namespace nir::verifier
