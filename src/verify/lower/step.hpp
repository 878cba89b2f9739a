#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <nir/graph.hpp>

#include "src/verify/lower/assembler.hpp"

namespace nir::lowering {

/// A tensor that no input affects. Each element is within a relative `error` of its value over the reals.
struct Constant {
  Tensor tensor;
  double error = 0;
};

/// What a value of the Graph has become.
using Lowered = std::variant<Elements, Constant>;

/// One node being lowered, as its rule sees it. Operands are counted as in the node.
class Step {
 public:
  Step(const Graph& graph, const Node& node, std::span<const Lowered> values, Assembler& assembler)
      : graph_(graph), node_(node), values_(values), assembler_(assembler) {}

  const Graph& graph() const { return graph_; }
  const Node& node() const { return node_; }
  Assembler& assembler() const { return assembler_; }

  template <Operator T>
  const T& op() const {
    return *node_.op.as<T>();
  }

  std::size_t operand_count() const { return node_.inputs.size(); }
  bool has(std::size_t operand) const { return operand < operand_count() && node_.inputs[operand]; }
  Extents extents(std::size_t operand) const;
  Extents result_extents() const;
  std::size_t result_size() const;
  ElementType result_type() const { return graph_.type(node_.outputs.front()).element; }

  /// Null if the operand is no constant.
  const Constant* constant(std::size_t operand) const;

  /// A constant operand that steers the operator, such as its axes, with the values that it has in a run.
  const Tensor& setting(std::size_t operand) const;

  Elements elements(std::size_t operand) const;

  /// The operand broadcast to the result.
  Elements spread(std::size_t operand) const;

  /// The same for an operand with an element for each channel, which is the result's axis 1.
  Elements spread_channels(std::size_t operand) const;

  /// A layer with a row for each element of the result.
  Sums sums() const { return {assembler_, result_size()}; }

 private:
  Elements spread_from(std::size_t operand, const Extents& from) const;

  const Graph& graph_;
  const Node& node_;
  std::span<const Lowered> values_;
  Assembler& assembler_;
};

/// The dimensions of a value, which `lower` has made sure are fixed.
Extents extents_of(const Graph& graph, ValueId value);

/// A value that the graph has computed already, as it has once its shapes are fixed.
Constant known_value(const Graph& graph, ValueId value);

/// For messages. A value from the body of a function has no name that a user could look for.
std::string describe_operand(const Graph& graph, ValueId value);

std::size_t size_of(std::span<const std::int64_t> extents);

Elements elements_of(const Lowered& value, Assembler& assembler);

/// For each element of a tensor of shape `to`, the position that broadcasting takes it from.
std::vector<std::size_t> broadcast_positions(const Extents& from, const Extents& to);

}  // namespace nir::lowering
