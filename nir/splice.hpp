#pragma once

#include <vector>

#include <nir/builder.hpp>

// The steps of `Builder::splice`. `copies` has, by value index, the copy of each value so far.
namespace nir {

// An omitted operand stays omitted.
Values copies_of(const std::vector<ValueId>& values, const Values& copies);

// Adds the node, with its bodies, and returns its results.
Values copy_node(Builder& builder, const Node& node, const Values& copies, const SpliceOptions& options);

}  // namespace nir
