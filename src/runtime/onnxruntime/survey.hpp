#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include <nir/graph.hpp>

namespace nir::runtime::ort {

template <Operator... Structs>
bool is_any_of(const Node& node) {
  return (node.op.is<Structs>() || ...);
}

// Omitted if the node has none there.
inline ValueId operand_of(const Node& node, std::size_t position) {
  return position < node.inputs.size() ? node.inputs[position] : ValueId();
}

// Whether onnxruntime copies a quantizer from one side of the node to the other.
bool carries_quantizers(const Node& node);

// What rules ask about a graph. Each table is made when it is first needed, since a float model needs few.
class Survey {
 public:
  explicit Survey(const Graph& graph) : graph_(graph) {}

  const Graph& graph() const { return graph_; }
  // Null unless it is known before any run.
  const Tensor* constant(ValueId value) const;
  // The number, if the value is a constant of one element.
  std::optional<double> scalar(ValueId value) const;
  std::optional<std::size_t> rank(ValueId value) const;

  // Those that an output depends on, once for each time that they read it.
  std::span<const Node* const> readers(ValueId value) const { return uses().readers[value.index]; }
  bool is_output(ValueId value) const { return uses().is_output[value.index]; }
  // Null unless that is the value's only use.
  const Node* only_reader(ValueId value) const;
  // Whether the node is in the file once, and no operand of it is a weight that a run may replace.
  bool is_as_in_file(const Node& node) const;

  // The operand that the node may be replaced by, since it does nothing to it. Omitted if there is none.
  ValueId handed_on(const Node& node) const;
  // The value before any such nodes and Transposes, which the optimizer may all take out of the way.
  ValueId behind(ValueId value) const { return sources()[value.index].behind; }
  // Whether there is a Transpose among those.
  bool is_transposed(ValueId value) const { return sources()[value.index].is_transposed; }
  // Whether the optimizer may push a Transpose as far as this value.
  bool may_be_transposed(ValueId value) const { return sources()[value.index].may_be_transposed; }
  // Whether the node is a Transpose, or a Reshape that it may take for one, and how many such nodes there are.
  bool may_transpose(const Node& node) const;
  std::size_t transposing_nodes() const;
  bool varies(ValueId value) const { return sources()[value.index].varies; }

  // The DequantizeLinear that the optimizer may bring next to the value's readers, or null.
  const Node* dequantizer_before(ValueId value) const;
  // The nodes that it may bring next to the value's producer. They are past any Relu or Clip too.
  std::vector<const Node*> readers_after(ValueId value) const;

  template <Operator... Structs>
  bool has_any_of() const {
    return (schemas().contains(&Structs::schema) || ...);
  }

 private:
  struct Uses {
    std::vector<std::vector<const Node*>> readers;
    std::vector<bool> is_output;
  };
  struct Source {
    ValueId behind;
    ValueId carried_from;
    bool is_transposed = false;
    bool may_be_transposed = false;
    bool varies = false;
  };

  const Uses& uses() const;
  const std::vector<Source>& sources() const;
  const std::set<const Schema*>& schemas() const;

  const Graph& graph_;
  mutable std::optional<Uses> uses_;
  mutable std::vector<Source> sources_;
  mutable std::optional<std::size_t> transposing_nodes_;
  mutable std::set<const Schema*> schemas_;
};

}  // namespace nir::runtime::ort
