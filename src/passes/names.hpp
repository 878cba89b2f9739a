#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <nir/graph.hpp>
#include <nir/query.hpp>

// Which input or output stands for which. Where both sides have the same names, those decide, and otherwise positions.
namespace nir::passes {

/// For each tensor of one side, the position of its counterpart on the other.
using Order = std::vector<std::size_t>;

enum class Side : bool { inputs, outputs };

/// For the tensors that a query declares, hidden ones aside. Nothing if they share no name with the graph's, or differ
/// in number. Throws `Error` if only some names are shared, and one of those is in another place.
std::optional<Order> order_by_names(std::span<const QueryTensor> declared, const Graph& graph, Side side,
                                    std::string_view owner);

/// Without an order, the side stays as it is.
Graph reordered(const Graph& graph, Side side, const std::optional<Order>& order);

/// The second of two models, with its inputs and outputs in the order of the first one's. Throws `Error` as above.
Graph in_order_of(const Graph& second, const Graph& first);

/// Throws `Error` if a query has the graph's names in another order, so that the graph has yet to be fitted to it.
void require_same_order(const Query& query, const Graph& graph);

}  // namespace nir::passes
