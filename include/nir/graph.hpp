#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <nir/diagnostic.hpp>
#include <nir/op.hpp>
#include <nir/tensor.hpp>
#include <nir/type.hpp>

namespace nir {

class Graph;

/// A value's position in `Graph::values()`. The default stands for an omitted operand.
struct ValueId {
  static constexpr std::uint32_t omitted = std::numeric_limits<std::uint32_t>::max();
  std::uint32_t index = omitted;

  explicit operator bool() const { return index != omitted; }
  auto operator<=>(const ValueId&) const = default;
};

/// What is certain about a value before any run.
struct Facts {
  Type type;
  /// The tensor, if it is an `op::Constant`'s, or is small and was computed (with the evaluator's rounding) from such.
  std::optional<Tensor> constant;
  /// The elements of a small integer or bool tensor that is no constant, such as the result of Shape.
  std::shared_ptr<const Dims> contents;
};

struct ValueInfo : Facts {
  std::uint32_t node = 0;          ///< Its producer's position in `Graph::nodes()`.
  std::vector<std::string> names;  ///< Several if equal values were merged; none if it was never named.
};

/// A graph nested in a node: a branch, a loop's body or a function.
struct Body {
  std::shared_ptr<const Graph> graph;
  /// The values of the enclosing graph that `graph->captures()` stand for.
  std::vector<ValueId> captured;
  /// Why it fails if it is ever run, where that is no fault of the model: it is dead, or meant for other shapes.
  std::optional<Diagnostic> failure;
};

/// What an ONNX file said of a node, beyond what it computes. A runtime chooses its kernels and rewrites by it.
struct Provenance {
  std::uint16_t opset = 0;      ///< Of its domain, or 0 if it is no node of a file.
  bool is_repeated = false;     ///< It stands for several equal nodes.
  bool is_overridable = false;  ///< It is a weight that the file also lists as an input.
};

struct Node {
  Op op;
  std::vector<ValueId> inputs;  ///< An omitted operand is `ValueId{}`; none trails.
  std::vector<ValueId> outputs;
  std::vector<Body> bodies;  ///< In the order of `Schema::bodies`.
  std::string name;
  Dim multiply_adds = 0;
  Provenance provenance;

  /// Every value that it reads: the operands that are there, and what its bodies capture.
  std::vector<ValueId> uses() const;
};

struct Output {
  std::string name;
  ValueId value;
  Type declared;  ///< What the file claims, if anything. nir does not rely on it.
};

/// A typed, acyclic graph in topological order. Only a `Builder` makes one. Immutable, and cheap to copy.
class Graph {
 public:
  /// A graph without nodes.
  Graph();

  std::span<const Node> nodes() const { return parts_->nodes; }
  std::span<const ValueInfo> values() const { return parts_->values; }
  /// The results of the `op::Input` nodes, in order.
  std::span<const ValueId> inputs() const { return parts_->inputs; }
  /// The results of the `op::Capture` nodes, which only a body has.
  std::span<const ValueId> captures() const { return parts_->captures; }
  std::span<const Output> outputs() const { return parts_->outputs; }

  const ValueInfo& operator[](ValueId value) const { return parts_->values.at(value.index); }
  const Type& type(ValueId value) const { return (*this)[value].type; }
  const Node& producer(ValueId value) const { return parts_->nodes[(*this)[value].node]; }
  /// Its first name, or else such as "%12".
  std::string name(ValueId value) const;
  /// The node's name or, for an unnamed node, its first result's. This is what diagnostics call it.
  std::string label(const Node& node) const;
  /// The output or value of this name. Takes time in proportion to the graph.
  std::optional<ValueId> find(std::string_view name) const;

  /// For each node, whether these values depend on it.
  std::vector<bool> needed_for(std::span<const ValueId> values) const;
  std::vector<ValueId> output_values() const;

 private:
  friend class Builder;
  friend class Scope;

  struct Parts {
    std::vector<Node> nodes;
    std::vector<ValueInfo> values;
    std::vector<ValueId> inputs;
    std::vector<ValueId> captures;
    std::vector<Output> outputs;
  };

  std::shared_ptr<Parts> parts_;
};

/// A diagnostic for each opaque or invalid node of the graph and its bodies: what keeps it from being run.
std::vector<Diagnostic> unrunnable_nodes(const Graph& graph);

}  // namespace nir
