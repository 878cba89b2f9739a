#pragma once

#include <vector>

#include <nir/builder.hpp>

// Behind an unknown operator, nothing but the file's declarations can say what a value is.
namespace nir {

// Extends `marks`, by value, over the nodes that were added since: whether an unknown operator comes before the value.
void mark_behind_unknown_operators(const Graph& graph, std::vector<bool>& marks);

// What was inferred, with its gaps filled from a declaration that does not contradict it.
Type completed(Type inferred, const Type& declared);

}  // namespace nir
