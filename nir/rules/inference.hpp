#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <nir/graph.hpp>

#include "nir/fault.hpp"

namespace nir {

// What a type rule sees of its node, and what it says of the results.
//
// The operands already fit the schema's signature, and the results start with the signature's types and unknown shapes.
// A rule rejects only what is certainly wrong, and states only what is certainly right.
//
// The evaluator runs the same rule again on the actual shapes and values before any kernel, so kernels check only what
// rules never look at, such as the indices in a large tensor. Given all of that, a rule must state every shape that
// does not depend on the data, and reject whatever would lead its kernel out of bounds.
class Inference {
 public:
  enum class Stage : std::uint8_t { building, running };

  // Thrown to end a rule that asks for the dimensions of an unranked operand. What it has stated stands.
  struct UnknownRank {};

  // An omitted operand is null.
  Inference(Stage stage, std::span<const Facts* const> inputs, std::size_t outputs, std::span<const Body> bodies = {});

  // Checks the signature and runs the rule. If an operand's type is unknown, so are the results.
  void apply(const Op& op);

  std::size_t input_count() const { return inputs_.size(); }
  std::size_t output_count() const { return results_.size(); }
  bool has(std::size_t input) const { return input < inputs_.size() && inputs_[input] != nullptr; }
  const Facts& facts(std::size_t input) const;
  const Type& type(std::size_t input) const { return facts(input).type; }
  ElementType element(std::size_t input) const { return type(input).element; }
  const Shape& shape(std::size_t input) const { return type(input).shape; }
  // These two end the rule if the rank is unknown, so state element types before calling them.
  const Dims& dims(std::size_t input) const;
  std::size_t rank(std::size_t input) const { return dims(input).size(); }
  std::span<const Body> bodies() const { return bodies_; }

  // An operand's elements, where they decide a shape: empty if omitted or not known yet, but always known in a run.
  // The evaluator repeats the rule whenever an operand that was asked for here changes.
  const Tensor* constant(std::size_t input);
  std::optional<std::vector<std::int64_t>> integers(std::size_t input);
  // The one element of an operand that must have exactly one.
  std::optional<std::int64_t> integer(std::size_t input);
  // Also symbolic elements. If only their number is known, that many unknowns.
  std::optional<Dims> contents(std::size_t input);
  // As `contents`, but only while building and only for small operands: to follow shape arithmetic, or to find a bad
  // constant index early. Never costs a run anything.
  std::optional<Dims> tracked(std::size_t input) const;

  // Saying something of a result that the node does not have does nothing.
  void set_shape(std::size_t output, Shape shape);
  void set_element(std::size_t output, ElementType element);
  void set_type(std::size_t output, Type type);
  void set_facts(std::size_t output, Facts facts);
  // The elements of the first result, an integer or bool tensor whose shape has been set.
  void set_contents(Dims contents);
  void set_multiply_adds(Dim count) { multiply_adds_ = std::move(count); }

  std::vector<Facts>& results() { return results_; }
  const Dim& multiply_adds() const { return multiply_adds_; }
  // The operands whose elements the rule asked for.
  const std::vector<std::size_t>& consulted() const { return consulted_; }

 private:
  Stage stage_;
  std::span<const Facts* const> inputs_;
  std::span<const Body> bodies_;
  std::vector<Facts> results_;
  Dim multiply_adds_ = 0;
  std::vector<std::size_t> consulted_;
};

// Records a tensor's elements: as a constant if all are numbers, and not at all if none is known or they are many.
void note_contents(Facts& facts, Dims contents);

// Throws if the product of the dimensions that are numbers overflows.
void check_element_count(const Type& type);

}  // namespace nir
