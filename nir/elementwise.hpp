#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "nir/inference.hpp"

// What the rules of element-wise and reducing operators share.
namespace nir {

// The first result has the shape of the first operand.
void infer_same_shape(Inference& node);

// These pass an omitted operand, and call any other by `role` in their messages.
void expect_list_of(const Inference& node, std::size_t input, std::string_view role, const Dim& length);
void expect_broadcast_to_first(const Inference& node, std::size_t input, std::string_view role);

// Whether shapes are computed in this type. Sizes are taken to fit in it.
bool holds_sizes(ElementType type);
// The value, or unknown if that type certainly cannot hold it.
Dim unless_it_wraps(const Dim& value, ElementType type);

// Follows shape arithmetic through an element-wise operator whose result's shape is set.
// `element` takes one element of each operand.
void follow_contents(Inference& node, Dim (*element)(std::span<const Dim>));

// 1 or 0 as a comparison is certainly true or certainly false, and otherwise unknown.
Dim truth(bool is_true, bool is_false);

// For each of `rank` axes, whether it is listed. An empty list means all of them, unless `empty_means_none`.
std::vector<bool> mark_axes(std::span<const std::int64_t> axes, std::size_t rank, bool empty_means_none = false);

}  // namespace nir
