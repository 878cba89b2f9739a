#include "src/onnx/order.hpp"

#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/strong_components.hpp>

namespace nir::onnx {

std::vector<std::vector<std::size_t>> order_nodes(std::size_t count, const std::vector<Dependency>& dependencies) {
  const boost::compressed_sparse_row_graph<> graph(boost::edges_are_unsorted_multi_pass, dependencies.begin(),
                                                   dependencies.end(), count);
  // Tarjan's algorithm numbers a component after all that it can reach.
  std::vector<std::size_t> group_of(count);
  const auto by_node = boost::make_iterator_property_map(group_of.begin(), get(boost::vertex_index, graph));
  std::vector<std::vector<std::size_t>> groups(boost::strong_components(graph, by_node));
  for (std::size_t node = 0; node < count; ++node) groups[group_of[node]].push_back(node);
  return groups;
}

}  // namespace nir::onnx
