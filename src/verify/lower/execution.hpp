#pragma once

#include <string>

#include "src/verify/lower/step.hpp"

// What a model's own arithmetic does to the real function that the rules describe: floats round, and integers wrap.
namespace nir::lowering {

/// The most by which the evaluator's Sigmoid and Tanh miss the real ones.
inline constexpr double squashing_error = 0x1p-20;

/// The same for a Softmax over so many elements, fused or not.
constexpr double softmax_error(std::size_t size) { return squashing_error * (2 + (static_cast<double>(size) / 8)); }

/// The relative error of one rounding to a float type.
double roundoff_of(ElementType type);

/// Whether a node with an integer result follows the rule of its operator, as long as nothing wraps.
bool is_integer_arithmetic(const Graph& graph, const Node& node);

/// A runtime may skip such a rounding: onnxruntime computes float16 in float32, and hands that on to the next node.
bool rounds_to_float16(const Graph& graph, const Node& node);

/// Whether every kernel of a node gives the evaluator's results to the bit.
bool is_reproducible(const Graph& graph, const Node& node, Arithmetic arithmetic);

/// Why the rounding of a node that has a rule cannot be bounded, or nothing.
std::string objection_to_rounding(const Graph& graph, const Node& node, Arithmetic arithmetic);

/// The same integers, of which nothing is known where they could leave a signed type.
Elements within_type(Assembler& assembler, const Elements& elements, ElementType type);

/// Adds the node's rounding or wrapping to what its rule has just made: the result, and the layers from `first` on.
Elements as_executed(const Step& step, LayerId first, Elements result);

}  // namespace nir::lowering
