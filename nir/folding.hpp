#pragma once

#include <nir/builder.hpp>

#include "nir/rules/inference.hpp"

namespace nir {

// Adds to what a rule has inferred the elements of small results, as far as the operands' are known.
// Throws if the node certainly fails on them.
void note_elements(const Op& op, Inference& node, const Folder& fold);

}  // namespace nir
