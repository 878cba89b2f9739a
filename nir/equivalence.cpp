#include "nir/equivalence.hpp"

#include <algorithm>

#include <boost/container_hash/hash.hpp>

namespace nir {
namespace {

bool equivalent_bodies(const Body& a, const Body& b) {
  return a.captured == b.captured && a.graph->output_values() == b.graph->output_values() &&
         std::ranges::equal(a.graph->nodes(), b.graph->nodes(), equivalent);
}

}  // namespace

bool is_repeatable(const Node& node) {
  return !node.op.schema().is_random && std::ranges::all_of(node.bodies, [](const Body& body) {
    return std::ranges::all_of(body.graph->nodes(), is_repeatable);
  });
}

bool equivalent(const Node& a, const Node& b) {
  return a.inputs == b.inputs && a.outputs.size() == b.outputs.size() && a.op == b.op &&
         std::ranges::equal(a.bodies, b.bodies, equivalent_bodies);
}

std::size_t hash_of(const Node& node) {
  std::size_t hash = node.op.hash();
  for (const ValueId used : node.uses()) boost::hash_combine(hash, used.index);
  for (const Body& body : node.bodies) {
    for (const Node& inner : body.graph->nodes()) boost::hash_combine(hash, hash_of(inner));
  }
  return hash;
}

}  // namespace nir
