#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include <nir/builder.hpp>

#include "src/dialect/instance.hpp"
#include "src/dialect/wire.hpp"

// A dialect is the operators of a format other than ONNX. In a graph each is an `op::Call`, whose body says in the IR
// what it computes. Readers and writers both make these through `add_operator`, so they cannot disagree.
namespace nir::dialect {

struct Row;
struct Site;

// An operator whose body is being built. Its operands fit its row's signature.
struct Use {
  const Row& row;
  const Instance& instance;
  const Options& options;
  Values operands;

  bool has(std::size_t operand) const { return operand < operands.size() && !!operands[operand]; }
  // An omitted operand is `Value{}`.
  Value operator[](std::size_t operand) const { return has(operand) ? operands[operand] : Value{}; }
  ElementType result_type() const { return instance.result_types.front(); }

  // These reject an operand that is no constant.
  Tensor constant(std::size_t operand) const;
  Extents integers(std::size_t operand) const;
  Extents integers(std::size_t operand, std::size_t count) const;
  // The first IR operator that the row names, without attributes.
  Op ir_operator() const;
};

using Meaning = Values (*)(const Use&);
// Writes a node of the IR with the row's operator. If it cannot, it throws `Error` to say why, or gives no value
// where that goes without saying.
using Spelling = Values (*)(const Site&);

// For an operator that is its IR operator under another name.
Values same_meaning(const Use& use);
Values same_spelling(const Site& site);

struct Row {
  std::string_view name;       // its code, as the format's schema calls it
  std::string_view options;    // the schema's table of its options, if it has any that matter
  std::string_view signature;  // as in `Schema`
  std::string_view where;
  std::string_view ir;  // the IR operators that are written with it
  Meaning meaning = same_meaning;
  Spelling spelling = same_spelling;
  // On quantized operands nir computes it from their real values, and devices each in a way of their own.
  bool varies_by_device = false;
};

struct Dialect {
  std::string_view title;   // such as "TFLite"
  std::string_view domain;  // of its calls
  std::span<const Row> rows;
  Wire wire;
  // Whether a specification fixes the operands' types and the results' shapes, so that a departure is a fault.
  bool is_specified = false;

  const Row* find(std::string_view name) const;
};

// Checks the operands, and adds the call. Throws `Error`.
Values add_operator(Builder& builder, const Dialect& dialect, const Row& row, const Instance& instance,
                    const Values& operands);

// Whether the node came from `add_operator`, in any dialect.
bool is_dialect_call(const Op& op);
// What `add_operator` was given, if the node is one of this dialect's.
std::optional<Instance> instance_of(const Op& op, const Dialect& dialect);

}  // namespace nir::dialect
