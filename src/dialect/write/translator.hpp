#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include <nir/builder.hpp>
#include <nir/evaluator.hpp>

#include "src/dialect/write/ir_node.hpp"

namespace nir::dialect {

// Rewrites a graph into one that has only inputs, constants and a dialect's operators.
//
// A node on constants is evaluated. Any other is written by a row of the dialect's table, or else taken apart into
// simpler nodes. Transposes sink through element-wise nodes, so those around convolutions cancel.
class Translator {
 public:
  // Throws `Error` with every node that the dialect cannot express.
  static Graph translate(const Graph& graph, const Dialect& dialect);

  // Any IR operator with one result.
  Value apply(const Op& op, const Values& operands);
  // Any expression of the IR, which `formula` builds from stand-ins for the operands.
  Value compute(const std::function<Value(const Values&)>& formula, const Values& operands);
  Value constant(const Tensor& tensor) { return builder_.constant(tensor); }
  Values emit(const Row& row, CallData data, const Values& operands);

 private:
  struct Transposed {
    Value source;
    Extents order;
  };

  explicit Translator(const Dialect& dialect) : dialect_(dialect) {}

  // `arguments` stand for the inputs. With `is_outermost`, the values keep their names and the nodes take the blame.
  Values copy(const Graph& graph, const Values& arguments, bool is_outermost);
  Values translate_node(const Graph& graph, const Node& node, const Values& operands);
  Values write(const Graph& graph, const Node& node, const Values& operands);
  Values write_by_table(const Op& op, const Values& operands, const std::vector<Type>& results);
  std::optional<Values> folded(const Graph& graph, const Node& node, const Values& operands);
  std::optional<Value> below_transposes(const Op& op, const Values& operands);
  std::optional<Value> before_transpose(Value operand, const Extents& order);
  Value transpose(Value x, Extents order, const Type& result);

  const Dialect& dialect_;
  Builder builder_{BuilderOptions{.fold = fold_constants}};
  std::map<ValueId, Transposed> transposes_;
  Diagnostic blamed_;                       // the node of the original graph that is being written
  std::map<ValueId, Diagnostic> refusals_;  // by the first result of the opaque node that stands in
};

// A node of the IR that a row names, and is asked to write. Its operands are already in the dialect.
struct Match : IrNode {
  Translator& out;
  const Row& row;

  // The row's operator, with the node's types of results or with one result of the given type.
  Values emit(const Values& inputs, const Options& options = {}) const;
  Value emit(const Values& inputs, const Options& options, ElementType result) const;

  // Other operators, each through the table.
  Value reshaped(Value x, const Dims& dims) const;
  Value transposed(Value x, const Extents& order) const;
  Value channels_last(Value image) const;
  Value channels_first(Value image) const;
  // The same indices into an axis of this size, with none counting from the end.
  Value non_negative(Value indices, const Dim& size) const;
};

}  // namespace nir::dialect
