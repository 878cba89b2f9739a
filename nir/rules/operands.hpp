#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "nir/rules/inference.hpp"

// How type rules check and read their operands. `role` names the operand in a message.
namespace nir {

// Each rejects only what is certainly wrong, and so passes an operand that is omitted or whose shape is unknown.
void expect_rank(const Inference& node, std::size_t input, std::size_t rank, std::string_view role);
void expect_dims(const Inference& node, std::size_t input, const Dims& dims, std::string_view role);
void expect_one_element(const Inference& node, std::size_t input, std::string_view role);
void expect_one_element(const Type& type, std::string_view role);
void expect_list_of(const Inference& node, std::size_t input, const Dim& length, std::string_view role);
void expect_broadcast_to_first(const Inference& node, std::size_t input, std::string_view role);

// An operand's dimensions, or `rank` unknown ones. Rejects another rank.
Dims dims_of_rank(const Inference& node, std::size_t input, std::size_t rank, std::string_view role);
// The elements of an operand that must be a list, as `Inference::contents` gives them.
std::optional<Dims> list_operand(Inference& node, std::size_t input, std::string_view role);
// The axes that an optional operand names, or else the first `count`; nothing if they are not known yet.
std::optional<std::vector<std::size_t>> named_axes(Inference& node, std::size_t input, std::size_t count);

}  // namespace nir
