#pragma once

#include <span>
#include <string>

#include <nir/check.hpp>
#include <nir/graph.hpp>

namespace nir::checking {

/// What the rules choose for the model at `result.path`. The result gains a diagnostic for each choice that is left
/// out because it does not fit, and a note of the others.
ShapeChoices shapes_for(const Graph& graph, std::span<const ShapeRule> rules, CheckResult& result);

/// Such as "N=8, x=[1,3]".
std::string choices_text(const ShapeChoices& shapes);

}  // namespace nir::checking
