#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <nir/builder.hpp>
#include <nir/ops/movement.hpp>
#include <nir/ops/pooling.hpp>
#include <nir/ops/shape.hpp>

#include "src/runtime/onnxruntime/survey.hpp"

// A rule looks at one node, and may offer a patch for it. The graph is copied only if there is one.
namespace nir::runtime::ort {

inline constexpr double roundoff = 0x1p-24;

// Builds what replaces one node.
struct Editor {
  Builder& builder;
  const Node& node;
  const Values& copies;

  Value operator[](ValueId value) const { return value ? copies[value.index] : Value(); }
  Values operands() const;
  // Under the node's name.
  Value add(const Op& op, const Values& inputs) const;
  Value as_written() const { return add(node.op, operands()); }
  Value constant(Tensor tensor) const { return builder.constant(std::move(tensor)); }
  Value number(double value) const { return constant(Tensor::scalar(static_cast<float>(value))); }
  Value noisy(Value value, Value radius) const;
  // For bounds, each element is anywhere between these two.
  Value between(Value one, Value other) const;
};

// Gives the node's one result.
using Patch = std::function<Value(const Editor&)>;

struct Findings {
  std::vector<Diagnostic> unknown;
  std::vector<Diagnostic> changes;
  // Whether some result may leave the noise that lowering gives the file as it is written.
  bool exceeds_rounding = false;
  // Whether a kernel departs from the specification with the optimizer off too. The enclosure must then cover the file
  // with and without each rewrite, however certain that is.
  bool has_departures = false;
  // Whether a choice that changes some result's rounding could not be foreseen.
  bool is_guess = false;
};

struct Site {
  const Survey& survey;
  const Graph& graph;
  const Node& node;
  Findings& findings;

  ValueId operand(std::size_t position) const { return operand_of(node, position); }
  ValueId result() const { return node.outputs.front(); }
  // The producer of a value, past what the optimizer may take out of the way.
  const Node& source(ValueId value) const { return graph.producer(survey.behind(value)); }

  // Each message follows "onnxruntime". This one tells of a change by more than a code.
  void warn(std::string_view message) const;
  // Gives up on the node, and offers no patch.
  Patch refuse(std::string_view message) const;
  // Both, for a rewrite that makes another function of the node.
  Patch refuse_defect(std::string_view message) const;
};

struct Rule {
  const Schema* schema = nullptr;
  Patch (*apply)(const Site&) = nullptr;
};

using Rules = std::span<const Rule>;

// One rule for each operator that may carry quantizers.
template <Patch (*Apply)(const Site&)>
inline constexpr auto on_movers = std::to_array<Rule>({
    {&op::Reshape::schema, Apply},
    {&op::Flatten::schema, Apply},
    {&op::Squeeze::schema, Apply},
    {&op::Unsqueeze::schema, Apply},
    {&op::Transpose::schema, Apply},
    {&op::Slice::schema, Apply},
    {&op::MaxPool::schema, Apply},
});

// Whether there is a patch for any node. Of a node's patches, the first counts.
bool has_patches(const Graph& graph, std::span<const Rules> tables, Findings& findings);
// Applies them, and tells whether there were any.
bool patch(Graph& graph, std::span<const Rules> tables, Findings& findings);

}  // namespace nir::runtime::ort
