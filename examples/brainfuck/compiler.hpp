#pragma once

#include <string_view>

#include <nir/graph.hpp>

namespace brainfuck {

/// A model from the bytes `input`, uint8[N], to the bytes `output` that the program prints.
///
/// The tape is a ring of 30,000 cells of 8 bits, and reading past the input's end gives 0.
/// Throws `std::invalid_argument` with the line and column of a bracket that has no partner.
nir::Graph compile(std::string_view program);

}  // namespace brainfuck
