#pragma once

#include <span>

#include "nir/rules/inference.hpp"

// The rules of element-wise operators, which also follow the arithmetic that a model does on shapes.
namespace nir {

// The first result has the shape of the first operand.
void infer_same_shape(Inference& node);

// Whether shapes are computed in this type. Sizes are taken to fit in it.
bool holds_sizes(ElementType type);
// The value, or unknown if that type certainly cannot hold it.
Dim unless_it_wraps(const Dim& value, ElementType type);

// Follows shape arithmetic through an element-wise operator whose result's shape is set.
// `element` takes one element of each operand.
void follow_contents(Inference& node, Dim (*element)(std::span<const Dim>));

// 1 or 0 as a comparison is certainly true or certainly false, and otherwise unknown.
Dim truth(bool is_true, bool is_false);

}  // namespace nir
