#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <nir/number.hpp>

namespace nir {

/// One summand of a constraint. `index` counts through all input tensors, or through all output tensors, each
/// flattened row-major, in the query's order. Past the outputs it counts through `Query::products`.
struct Term {
  std::uint32_t index = 0;
  Number coefficient;

  bool operator==(const Term&) const = default;
};

/// One step of a term as the query writes it, in postfix order.
struct QueryStep {
  enum class Kind : std::uint8_t { literal, input, output, negate, add, subtract, multiply, divide, magnitude };

  Kind kind = Kind::literal;
  std::uint32_t index = 0;  ///< Of an input or an output.
  Number literal;

  bool operator==(const QueryStep&) const = default;
};

/// The sum of the terms is at most `bound`, or below it if `strict`.
/// Indices rise and no coefficient is zero. There is a term in an output, or there are at least two in inputs.
struct Constraint {
  std::vector<Term> inputs;
  std::vector<Term> outputs;
  Number bound;
  bool strict = false;
  /// How the query computes the sum less the bound, if it does so in a float type, which rounds. Otherwise empty.
  std::vector<QueryStep> steps;

  bool operator==(const Constraint&) const = default;
};

/// Bounds on inputs that the reader worked out exactly, where the query's own arithmetic would round.
struct ComputedBounds {
  std::vector<std::uint32_t> inputs;  ///< Rising.
  Constraint source;                  ///< Has a term in each, and bounds it by what was known of the others before.
};

/// The values that one input may take: never none. A strict end is itself excluded.
struct InputRange {
  Number lower;
  Number upper;
  bool lower_strict = false;
  bool upper_strict = false;

  bool operator==(const InputRange&) const = default;
};

/// A conjunction, as positions in `Query::constraints`. An empty one holds everywhere.
using Case = std::vector<std::uint32_t>;

/// A box of inputs, with all the cases that ask about it.
struct Region {
  std::vector<InputRange> box;  ///< One range for each input.
  std::vector<Case> cases;      ///< At least one.
};

/// A tensor as the query declares it. VNN-LIB 1.0 has one flat `X` and one flat `Y`, whatever the model has.
struct QueryTensor {
  std::string name;
  std::string element_type = "real";  ///< Or an ONNX element type in lower case, such as "float32".
  std::vector<std::int64_t> shape;
  std::size_t network = 0;  ///< Its position in `Query::networks`.
  std::string hidden;       ///< If it is a value inside the model, the model's name for it.

  std::size_t size() const;
};

/// A network as VNN-LIB 2.0 declares it.
struct QueryNetwork {
  std::string name;
  std::optional<std::size_t> equal_to;  ///< An earlier network whose model it runs, on inputs of its own.
};

/// A product of at least two variables, by rising index. A power repeats its index.
struct Monomial {
  std::vector<std::uint32_t> inputs;
  std::vector<std::uint32_t> outputs;
};

/// How a distance is measured: by the largest change, as a length, by the sum of the changes, or by their number.
enum class Norm : std::uint8_t { infinity, l2, l1, l0 };

/// The inputs for which `sum(weight * |input - centre|^p)` is at most `limit`, where `p` is 2, 1 or 0, and `0^0` is 0.
struct Ball {
  struct Axis {
    std::uint32_t input = 0;
    Number centre;
    Number weight;  ///< Above zero.
  };

  Norm norm = Norm::l2;    ///< Not `infinity`, whose balls are boxes.
  std::vector<Axis> axes;  ///< By rising input.
  Number limit;
  bool strict = false;

  /// In exact arithmetic.
  bool contains(std::span<const double> inputs) const;
};

/// One operand of a disjunction that has not been multiplied out.
struct Alternative {
  std::vector<Constraint> bounds;  ///< Each has one term, in an input.
  Case constraints;
};

/// At least one of them holds.
using Choice = std::vector<Alternative>;

/// The bad behaviour of a network, in disjunctive normal form. It is satisfiable if some region's box holds an input
/// that, with the network's output for it, meets every constraint of one of that region's cases, and that also meets
/// `ball`, `integers` and `choices`. Leaving those three out can only add counterexamples.
struct Query {
  int version = 1;                     ///< Of VNN-LIB, 1 or 2. It decides the form of the witness.
  std::vector<QueryNetwork> networks;  ///< None in version 1.
  std::vector<QueryTensor> inputs;     ///< Of all the networks.
  std::vector<QueryTensor> outputs;    ///< Hidden values count among them.
  std::vector<Monomial> products;
  std::vector<Constraint> constraints;
  std::vector<Region> regions;  ///< No two have the same box. With none, the query is vacuous: it contradicts itself.
  std::optional<Ball> ball;
  std::vector<std::uint32_t> integers;  ///< The inputs that take only whole values, whatever their type. Rising.
  std::vector<Choice> choices;
  std::vector<ComputedBounds> computed_bounds;
  /// Whether the reader settled a comparison, or dropped a case, by exact arithmetic where the query's own would round.
  bool simplified_exactly = false;

  std::size_t input_size() const;
  std::size_t output_size() const;
};

}  // namespace nir
