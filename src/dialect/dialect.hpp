#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <nir/builder.hpp>

#include "src/dialect/call_data.hpp"
#include "src/dialect/flat_schema.hpp"

// A dialect is the operators of a format other than ONNX. In a graph each is an `op::Call`, whose body says in the IR
// what it computes. Readers and writers both make these through `add_operator`, so they cannot disagree.
namespace nir::dialect {

struct Row;
struct Match;

// Of a node. One that is omitted, or past the end, is `Value{}`.
struct Operands {
  Values operands;

  bool has(std::size_t operand) const { return operand < operands.size() && !!operands[operand]; }
  Value operator[](std::size_t operand) const { return has(operand) ? operands[operand] : Value{}; }

  // These reject an operand that is no constant.
  Tensor constant(std::size_t operand) const;
  Extents integers(std::size_t operand) const;
  Extents integers(std::size_t operand, std::size_t count) const;
  // A list of `count` sizes, of which some may be open.
  Dims sizes(std::size_t operand, std::size_t count) const;
};

// One use of a format's operator, whose body is being built. Its operands fit its row's signature.
struct Use : Operands {
  const Row& row;
  const CallData& call;
  const Options& options;

  ElementType result_type() const { return call.result_types.front(); }
  // The first IR operator that the row names, without attributes.
  Op ir_operator() const;
};

// Builds in the IR what the row's operator computes.
using ToIr = Values (*)(const Use&);
// Writes a node of the IR with the row's operator. If it cannot, it throws `Error` to say why, or gives no value
// where that goes without saying.
using FromIr = Values (*)(const Match&);

// For an operator that is its IR operator under another name.
Values one_to_one(const Use& use);
Values one_to_one(const Match& match);

// One operator, in its format's table.
struct Row {
  std::string_view name;       // its code, as the format's schema calls it
  std::string_view options;    // the schema's table of its options, if it has any that matter
  std::string_view signature;  // as in `Schema`
  std::string_view where;
  std::string_view ir;  // the IR operators that are written with it
  ToIr to_ir = one_to_one;
  FromIr from_ir = one_to_one;
  // What the format's own reference kernel gets wrong on this use, and the body does not, or nothing.
  std::string (*reference_defect)(const Use&) = nullptr;
  // Whether a file can have the call as it is in a graph. If not, a writer takes its body.
  bool is_written_back = true;
};

struct NamedType {
  std::string_view name;  // in the format's schema
  ElementType type;
};

struct Dialect {
  std::string_view title;   // such as "TFLite"
  std::string_view domain;  // of its calls
  std::span<const Row> rows;
  std::span<const NamedType> types;
  FlatSchema schema;
  // Whether a specification fixes the operands' types and the results' shapes, so that a departure is a fault.
  bool is_specified = false;

  const Row* find(std::string_view name) const;
};

// Checks the operands, and adds the call. Throws `Error`.
Values add_operator(Builder& builder, const Dialect& dialect, const Row& row, const CallData& data,
                    const Values& operands);

// Whether the node came from `add_operator`, in any dialect.
bool is_dialect_call(const Op& op);
// What `add_operator` was given, if the node is one of this dialect's.
std::optional<CallData> call_data_of(const Op& op, const Dialect& dialect);
// Whether the test holds of the node, or of one in its bodies.
bool holds_within(const Graph& graph, const Node& node, bool (*test)(const Graph&, const Node&));

// The graph as it is evaluated, without what only bounds and proofs read.
Graph without_enclosures(const Graph& graph);

}  // namespace nir::dialect
