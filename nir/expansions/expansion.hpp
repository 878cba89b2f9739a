#pragma once

#include <optional>
#include <span>

#include <nir/builder.hpp>

// Some operators are defined by their expansion: a graph of simpler ones, which the evaluator runs and the verifier
// lowers. An expansion is built only for operands that the operator's type rule has accepted.
namespace nir {

bool has_expansion(const Schema& schema);

// Adds it to the operands' builder, and gives every result that the operator can have. Nothing if it has no expansion,
// or if a rank or a setting that it depends on is not known.
Values add_expansion(const Op& op, const Values& operands);

// The same as a graph, with an input for each operand that is not omitted, and an output for each result.
std::optional<Graph> expansion_of(const Op& op, std::span<const std::optional<Facts>> operands);

// One row of a family's table.
struct Expansion {
  const Schema* schema;
  Values (*build)(const Op&, const Values& operands);  // Gives no value if it cannot.

  template <class Struct, Values (*builder)(const Struct&, const Values&)>
  static constexpr Expansion of() {
    return {&Struct::schema, [](const Op& op, const Values& operands) { return builder(*op.as<Struct>(), operands); }};
  }
};

std::span<const Expansion> feature_expansions();
std::span<const Expansion> fused_expansions();
std::span<const Expansion> model_expansions();
std::span<const Expansion> qonnx_expansions();

// A cast, unless the value has that type.
Value converted(Value x, ElementType to);

}  // namespace nir
