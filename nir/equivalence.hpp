#pragma once

#include <cstddef>

#include <nir/graph.hpp>

// When two nodes of one graph are sure to compute the same.
namespace nir {

// Whether neither the node nor anything in its bodies is random or unknown.
bool is_repeatable(const Node& node);

// Equal operators, operands and bodies, and equally many results. Names do not count.
bool equivalent(const Node& a, const Node& b);
std::size_t hash_of(const Node& node);

}  // namespace nir
