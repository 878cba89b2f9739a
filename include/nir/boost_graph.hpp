#pragma once

#include <cstddef>

#include <boost/graph/adjacency_list.hpp>
#include <nir/graph.hpp>

/// A Graph for the algorithms of Boost.Graph. <nir/nir.hpp> leaves this header out.
namespace nir {

/// Vertex `i` is `graph.nodes()[i]`. An edge leads from a value's producer to a node that reads it, and holds the
/// value.
using BoostGraph = boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS, boost::no_property, ValueId>;

/// A value that a node reads twice gives two edges. What a body captures counts as read by the node that has the body.
inline BoostGraph to_boost_graph(const Graph& graph) {
  BoostGraph result(graph.nodes().size());
  for (std::size_t node = 0; node < graph.nodes().size(); ++node) {
    for (const ValueId value : graph.nodes()[node].uses()) add_edge(graph[value].node, node, value, result);
  }
  return result;
}

}  // namespace nir
