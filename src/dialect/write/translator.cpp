#include "src/dialect/write/translator.hpp"

#include <algorithm>
#include <functional>
#include <ranges>
#include <set>
#include <utility>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "nir/rules/definition.hpp"
#include "nir/shapes/axes.hpp"
#include "nir/splice.hpp"
#include "src/dialect/formulas.hpp"
#include "src/dialect/write/decompose.hpp"
#include "src/dialect/write/sketch.hpp"

namespace nir::dialect {
namespace {

// Elements by which evaluating a node may outgrow its operands.
constexpr std::int64_t most_growth = 1 << 22;

constexpr std::string_view element_wise =
    "Abs Add Cast Ceil Clip Div Elu Erf Exp Floor Gelu Greater HardSigmoid HardSwish Identity LeakyRelu Less Log Max "
    "Min Mul Neg PRelu Pow Quantize Reciprocal Relu Rescale Round Sigmoid Softplus Sqrt Sub Sum Tanh Where";

void expect_types(const Values& written, const std::vector<Type>& types) {
  require(written.size() == types.size(), Fault::unsupported, "it has {} results", types.size());
  for (const auto& [value, type] : std::views::zip(written, types)) {
    require(!contradicts(value.type(), type), Fault::unsupported, "it would give {}, and not {}", value.type(), type);
  }
}

Extents inverse_of(const Extents& order) {
  Extents inverse(order.size());
  for (const auto [axis, source] : std::views::enumerate(order)) inverse[source] = axis;
  return inverse;
}

}  // namespace

Graph Translator::translate(const Graph& graph, const Dialect& dialect) {
  Translator translator(dialect);
  Values inputs;
  for (const ValueId input : graph.inputs()) {
    inputs.push_back(translator.builder_.input(graph.name(input), graph.type(input)));
  }
  const Values results = translator.copy(graph, inputs, true);
  for (const auto& [output, result] : std::views::zip(graph.outputs(), results)) {
    translator.builder_.output(output.name, result);
  }
  Graph translated = translator.builder_.finish();

  // What only computed shapes is no longer needed, and so is not in the way.
  const std::vector<bool> needed = translated.needed_for(translated.output_values());
  std::vector<Diagnostic> refusals;
  std::set<std::string> blamed;
  for (const auto& [value, refusal] : translator.refusals_) {
    if (needed[translated[value].node] && blamed.insert(refusal.node).second) refusals.push_back(refusal);
  }
  if (!refusals.empty()) throw Error(Failure::unsupported, std::move(refusals));
  return translated;
}

Values Translator::copy(const Graph& graph, const Values& arguments, bool is_outermost) {
  Values copies(graph.values().size());
  for (const auto& [input, argument] : std::views::zip(graph.inputs(), arguments)) copies[input.index] = argument;
  const std::vector<bool> needed = graph.needed_for(graph.output_values());
  for (const auto& [node, is_needed] : std::views::zip(graph.nodes(), needed)) {
    if (!is_needed || node.op.is<op::Input>()) continue;
    if (is_outermost) {
      blamed_ = {.code = "cannot-express", .node = graph.label(node), .op = std::string(node.op.name())};
    }
    Values operands = copies_of(node.inputs, copies);
    // So that a node that cannot be written keeps alive what its bodies read.
    for (const Body& body : node.bodies) operands.append_range(copies_of(body.captured, copies));
    const Values results = translate_node(graph, node, operands);
    for (const auto& [original, result] : std::views::zip(node.outputs, results)) {
      copies[original.index] = result;
      if (is_outermost && !graph[original].names.empty()) builder_.name(result, graph.name(original));
    }
  }
  return copies_of(graph.output_values(), copies);
}

Values Translator::translate_node(const Graph& graph, const Node& node, const Values& operands) {
  try {
    return write(graph, node, operands);
  } catch (const Error& error) {
    const Values stand_ins =
        builder_.add_node(op::Opaque{.results = result_types(graph, node)}, operands, {.outputs = node.outputs.size()});
    const std::string part = node.op.name() == blamed_.op ? "it" : fmt::format("the {} in it", node.op.name());
    refusals_.emplace(stand_ins.front().id, blamed_).first->second.message =
        fmt::format("{} cannot express {}: {}", dialect_.title, part, error.diagnostics().front().message);
    return stand_ins;
  }
}

Values Translator::write(const Graph& graph, const Node& node, const Values& operands) {
  const std::optional<CallData> data = call_data_of(node.op, dialect_);
  if (data && dialect_.find(node.op.name())->is_written_back) {
    return add_operator(builder_, dialect_, *dialect_.find(node.op.name()), *data, operands);
  }
  if (node.op.is<op::Call>() && node.bodies.front().captured.empty()) {
    const Values given(std::from_range, std::views::filter(operands, [](Value operand) { return !!operand; }));
    return copy(*node.bodies.front().graph, given, false);
  }
  require(node.op.is<op::Constant>() || node.op.schema().domain != structural_domain, Fault::unsupported,
          "nir does not know what it computes");
  require(node.bodies.empty(), Fault::unsupported, "nir writes no branches or loops");
  if (std::optional<Values> constants = folded(graph, node, operands)) return std::move(*constants);

  const std::vector<Type> types = result_types(graph, node);
  if (const auto* permutation = node.op.as<op::Transpose>()) {
    return {transpose(operands[0], permutation->perm, types[0])};
  }
  if (const std::optional<Value> sunk = below_transposes(node.op, operands)) return {*sunk};
  return write_by_table(node.op, operands, types);
}

Values Translator::write_by_table(const Op& op, const Values& operands, const std::vector<Type>& results) {
  std::optional<Error> refusal;
  for (const Row& row : dialect_.rows) {
    if (!row.ir.contains(op.name()) || !std::ranges::contains(words(row.ir), op.name())) continue;
    try {
      Values written = row.from_ir({{{operands}, op, results}, *this, row});
      if (written.empty()) continue;
      expect_types(written, results);
      return written;
    } catch (const Error& error) {
      if (!refusal) refusal = error;
    }
  }
  Sketch sketch(operands);
  const std::optional<Values> simpler = decomposed({{sketch.stand_ins}, op, results});
  if (!simpler && refusal) throw Error(*refusal);
  require(simpler.has_value(), Fault::unsupported, "it has no such operator");
  expect_types(*simpler, results);
  return copy(sketch.finish(*simpler), sketch.arguments, false);
}

std::optional<Values> Translator::folded(const Graph& graph, const Node& node, const Values& operands) {
  Values constants;
  Dim growth = 0;
  for (const ValueId result : node.outputs) {
    if (graph[result].constant) constants.push_back(constant(*graph[result].constant));
    growth = growth + graph.type(result).size();
  }
  if (constants.size() == node.outputs.size()) return constants;

  std::vector<std::optional<Tensor>> tensors;
  for (const Value operand : operands) {
    if (!tensors.emplace_back(operand ? operand.info().constant : std::nullopt) && operand) return std::nullopt;
    if (operand) growth = growth - tensors.back()->size();
  }
  if (node.op.schema().is_random || !certainly_less(growth, most_growth)) return std::nullopt;
  constants.clear();
  for (const Tensor& result : evaluate(node.op, tensors, node.outputs.size())) constants.push_back(constant(result));
  return constants;
}

Value Translator::transpose(Value x, Extents order, const Type& result) {
  if (order.empty()) order.assign_range(std::views::reverse(all_axes(rank_of(x))));
  for (std::int64_t& axis : order) axis = static_cast<std::int64_t>(resolve_axis(axis, order.size()));
  if (const auto earlier = transposes_.find(x.id); earlier != transposes_.end()) {
    for (std::int64_t& axis : order) axis = earlier->second.order[axis];
    x = earlier->second.source;
  }
  if (std::ranges::is_sorted(order)) return x;
  const Value transposed = write_by_table(op::Transpose{.perm = order}, {x}, {result}).front();
  transposes_.emplace(transposed.id, Transposed{x, order});
  return transposed;
}

// The value whose transpose is this operand, if that takes no further node.
std::optional<Value> Translator::before_transpose(Value operand, const Extents& order) {
  if (!operand) return operand;
  if (const auto found = transposes_.find(operand.id); found != transposes_.end()) {
    return found->second.order == order ? std::optional(found->second.source) : std::nullopt;
  }
  const std::optional<Tensor> tensor = operand.info().constant;
  if (!tensor || tensor->rank() > order.size()) return std::nullopt;
  if (tensor->rank() == 0) return operand;
  Extents extents = tensor->extents();
  extents.insert(extents.begin(), order.size() - extents.size(), 1);
  return apply(op::Transpose{.perm = inverse_of(order)}, {constant(tensor->reshaped(extents))});
}

std::optional<Value> Translator::below_transposes(const Op& op, const Values& operands) {
  const auto first = std::ranges::find_if(operands, [&](Value x) { return x && transposes_.contains(x.id); });
  if (first == operands.end()) return std::nullopt;
  const auto [source, order] = transposes_.at(first->id);
  const auto moved = [&](std::int64_t axis) { return order[resolve_axis(axis, order.size())]; };
  const auto and_transposed = [&](const Op& below, const Values& sources) {
    return apply(op::Transpose{.perm = order}, {apply(below, sources)});
  };
  if (op.is<op::Pad>() && first == operands.begin() && operands.size() < 4) {
    return and_transposed(
        op, {source, operands[1], operands.size() > 2 ? operands[2] : Value{}, constant(Tensor::list(order))});
  }
  const auto* concat = op.as<op::Concat>();
  if (concat == nullptr && !std::ranges::contains(words(element_wise), op.name())) return std::nullopt;
  Values sources;
  for (const Value operand : operands) {
    const std::optional<Value> before = before_transpose(operand, order);
    if (!before) return std::nullopt;
    sources.push_back(*before);
  }
  return and_transposed(concat ? op::Concat{.axis = moved(concat->axis)} : op, sources);
}

Value Translator::apply(const Op& op, const Values& operands) {
  return compute([&](const Values& stand_ins) { return stand_ins.front().builder->add(op, stand_ins); }, operands);
}

Value Translator::compute(const std::function<Value(const Values&)>& formula, const Values& operands) {
  Sketch sketch(operands);
  return copy(sketch.finish({formula(sketch.stand_ins)}), sketch.arguments, false).front();
}

Values Translator::emit(const Row& row, CallData data, const Values& operands) {
  data.options = dialect_.schema.completed(row.options, data.options);
  data.operand_quantization.resize(operands.size());
  data.result_quantization.resize(data.result_types.size());
  return add_operator(builder_, dialect_, row, data, operands);
}

}  // namespace nir::dialect
