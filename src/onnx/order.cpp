#include "src/onnx/order.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/strong_components.hpp>

namespace nir::onnx {

void for_each_in_order(std::size_t count, const std::vector<Dependency>& dependencies,
                       const std::function<void(std::span<const std::size_t>)>& visit) {
  const boost::compressed_sparse_row_graph<> graph(boost::edges_are_unsorted_multi_pass, dependencies.begin(),
                                                   dependencies.end(), count);
  // Tarjan's algorithm numbers a component after all that it can reach.
  std::vector<std::size_t> group_of(count);
  const auto by_node = boost::make_iterator_property_map(group_of.begin(), get(boost::vertex_index, graph));
  boost::strong_components(graph, by_node);

  std::vector<std::size_t> nodes(count);
  std::ranges::iota(nodes, 0);
  std::ranges::stable_sort(nodes, {}, [&](std::size_t node) { return group_of[node]; });
  const auto share_a_group = [&](std::size_t a, std::size_t b) { return group_of[a] == group_of[b]; };
  for (const auto group : nodes | std::views::chunk_by(share_a_group)) visit(group);
}

}  // namespace nir::onnx
