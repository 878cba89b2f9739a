#include "src/verify/lower/unfolding.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <ranges>
#include <string>
#include <utility>
#include <variant>

#include <nir/evaluator.hpp>
#include <nir/expressions.hpp>
#include <nir/ops/control.hpp>
#include <nir/ops/indexing.hpp>
#include <nir/ops/ml.hpp>
#include <nir/ops/qonnx.hpp>
#include <nir/ops/shape.hpp>

#include "nir/expansions/expansion.hpp"
#include "nir/shapes/axes.hpp"
#include "nir/splice.hpp"
#include "src/passes/classifiers.hpp"
#include "src/passes/inlining.hpp"
#include "src/verify/lower/rules.hpp"
#include "src/verify/lower/sequences.hpp"

namespace nir::lowering {
namespace {

/// Of all the loops of a graph together. A loop that needs more is left as it is.
constexpr std::int64_t most_unrolled_nodes = 50'000;

bool is_expanded(const Op& op) { return has_expansion(op.schema()) && find_rule(op.schema()) == nullptr; }

bool may_unfold(const Graph& graph, const Node& node) {
  return is_expanded(node.op) || !node.bodies.empty() || passes::looked_up_labels(graph, node) ||
         graph.type(node.outputs.front()).kind == Type::Kind::sequence;
}

std::optional<std::int64_t> known_integer(Value value) {
  const std::optional<Tensor>& known = value.info().constant;
  return known && known->size() == 1 ? std::optional(known->to_integers().front()) : std::nullopt;
}

/// A node that holds so many items or numbers counts as one more.
constexpr std::int64_t entries_like_a_node = 64;

std::int64_t entries_in_attributes(const Op& op) {
  std::int64_t count = 0;
  for (const Attribute& attribute : op.attributes()) {
    if (const auto* list = std::get_if<std::vector<float>>(&attribute.value)) count += std::ssize(*list);
    if (const auto* list = std::get_if<Extents>(&attribute.value)) count += std::ssize(*list);
  }
  return count;
}

Value stacked(const Values& slices, std::int64_t axis) {
  std::vector<Argument> parts;
  for (const Value slice : slices) parts.emplace_back(node(op::Unsqueeze{}, {slice, Tensor::list(Extents{axis})}));
  return concat(parts, axis);
}

/// One node of the file, being unfolded into a builder.
class Unfolder {
 public:
  static Rewrite rewrite(std::int64_t& allowance, std::string outer_label = {}) {
    return [&allowance, outer_label = std::move(outer_label)](Builder& builder, const Graph& graph, const Node& node,
                                                              const Values& copies) {
      Unfolder unfolder(builder, node, copies, outer_label.empty() ? graph.label(node) : outer_label, allowance);
      return std::optional(unfolder.results(graph));
    };
  }

 private:
  Unfolder(Builder& builder, const Node& node, const Values& copies, std::string label, std::int64_t& allowance)
      : builder_(builder),
        node_(node),
        copies_(copies),
        operands_(copies_of(node.inputs, copies)),
        label_(std::move(label)),
        allowance_(allowance) {}

  Values results(const Graph& graph) {
    try {
      if (std::optional<Values> results = unfold(graph)) return *std::move(results);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): then the node itself fails when it is run
    }
    Node named = node_;
    named.name = label_;
    return copy_node(builder_, named, copies_, {});
  }

  std::optional<Values> unfold(const Graph& graph) {
    if (std::ranges::any_of(node_.bodies, [](const Body& body) { return body.failure.has_value(); })) return {};
    if (node_.op.is<op::If>()) {
      return known_integer(operands_[0]).transform([&](std::int64_t holds) {
        return run_body({}, holds != 0 ? 0 : 1);
      });
    }
    if (node_.op.is<op::Loop>()) return unroll_loop();
    if (const auto* scan = node_.op.as<op::Scan>()) return unroll_scan(*scan);
    if (is_expanded(node_.op)) return expand();
    if (const std::optional<Tensor> labels = passes::looked_up_labels(graph, node_)) return look_up(*labels);
    const std::optional<Value> result = on_known_items(builder_, node_.op, operands_);
    if (!result) return {};
    // Each change of a sequence lists all its items anew.
    allowance_ -= std::ssize(items_of(*result).value_or(Values())) / entries_like_a_node;
    return Values{*result};
  }

  Values paste(const Graph& graph, const Values& arguments) {
    return builder_.splice(graph, arguments, {.keep_names = false, .rewrite = rewrite(allowance_, label_)});
  }

  Values run_body(Values arguments, std::size_t which = 0) {
    const Body& body = node_.bodies[which];
    allowance_ -= std::ssize(body.graph->nodes());
    arguments.append_range(copies_of(body.captured, copies_));
    return paste(*body.graph, arguments);
  }

  bool affords(std::int64_t iterations) const {
    return iterations <= allowance_ / std::max<std::int64_t>(std::ssize(node_.bodies.front().graph->nodes()), 1);
  }

  /// Its condition may also be what ends it, if the operands decide that.
  std::optional<Values> unroll_loop() {
    operands_.resize(std::max<std::size_t>(operands_.size(), 2));
    constexpr std::int64_t endless = std::numeric_limits<std::int64_t>::max();
    const std::optional<std::int64_t> trips = operands_[0] ? known_integer(operands_[0]) : endless;
    if (!trips || (!operands_[1] && *trips != endless && !affords(*trips))) return {};
    Values state = operands_;  // The iteration's number, the condition, and the carried values.
    if (!state[1]) state[1] = builder_.constant(Tensor::scalar(true));
    const std::size_t carried = state.size() - 2;
    std::vector<Values> stacks(node_.outputs.size() - carried);
    for (std::int64_t iteration = 0; iteration < *trips && known_integer(state[1]) != 0; ++iteration) {
      if (!known_integer(state[1]) || !affords(1)) return {};
      state[0] = builder_.constant(Tensor::scalar(iteration));
      const Values results = run_body(state);
      std::ranges::copy(results | std::views::take(1 + carried), state.begin() + 1);
      for (std::size_t i = 0; i < stacks.size(); ++i) stacks[i].push_back(results[1 + carried + i]);
    }
    if (!stacks.empty() && stacks.front().empty()) return {};
    Values results(state.begin() + 2, state.end());
    for (const Values& stack : stacks) results.push_back(stacked(stack, 0));
    return results;
  }

  std::optional<Values> unroll_scan(const op::Scan& scan) {
    const auto scanned = static_cast<std::size_t>(scan.num_scan_inputs);
    const std::size_t carried = operands_.size() - scanned;
    const auto length_of = [&](std::size_t i) {
      const Shape shape = operands_[carried + i].type().shape;
      return shape ? (*shape)[resolve_axis(scan.input_axis(i), shape->size())].number().value_or(0) : 0;
    };
    const std::int64_t length = length_of(0);
    const auto differs = [&](std::size_t i) { return length_of(i) != length; };
    if (length == 0 || !affords(length) || std::ranges::any_of(std::views::iota(0UZ, scanned), differs)) return {};
    Values arguments = operands_;
    std::vector<Values> stacks(node_.outputs.size() - carried);
    for (std::int64_t step = 0; step < length; ++step) {
      if (!affords(1)) return {};
      for (std::size_t i = 0; i < scanned; ++i) {
        const Tensor index = Tensor::scalar(scan.reverses_input(i) ? length - 1 - step : step);
        arguments[carried + i] = gather(operands_[carried + i], index, scan.input_axis(i));
      }
      const Values results = run_body(arguments);
      std::ranges::copy(results | std::views::take(carried), arguments.begin());
      for (std::size_t i = 0; i < stacks.size(); ++i) stacks[i].push_back(results[carried + i]);
    }
    arguments.resize(carried);
    for (std::size_t i = 0; i < stacks.size(); ++i) {
      if (scan.reverses_output(i)) std::ranges::reverse(stacks[i]);
      arguments.push_back(stacked(stacks[i], scan.output_axis(i)));
    }
    return arguments;
  }

  std::optional<Values> expand() {
    std::vector<std::optional<Facts>> facts;
    std::vector<std::optional<Tensor>> constants;
    Values given;
    for (const Value operand : operands_) {
      facts.emplace_back();
      if (!operand) continue;
      given.push_back(operand);
      facts.back() = {.type = operand.type(), .constant = operand.info().constant};
      if (operand.info().constant) constants.push_back(operand.info().constant);
    }
    // A quantizer's codes for a weight are what its own float32 arithmetic gives.
    if (node_.op.domain() == op::qonnx::domain && constants.size() == facts.size()) {
      return Values{builder_.constant(evaluate(node_.op, constants).front())};
    }
    const std::optional<Graph> expansion = expansion_of(node_.op, facts);
    if (!expansion) return {};
    allowance_ -= std::ssize(expansion->nodes()) + (entries_in_attributes(node_.op) / entries_like_a_node);
    Values results = paste(*expansion, given);
    results.resize(node_.outputs.size());
    return results;
  }

  /// A LabelEncoder has a rule, while a Gather needs constant indices.
  std::optional<Values> look_up(const Tensor& labels) {
    op::ml::LabelEncoder encoder{.keys_int64s = Extents(static_cast<std::size_t>(labels.size())),
                                 .values_tensor = labels};
    std::ranges::iota(encoder.keys_int64s, 0);
    const Value label = labels == encoder.keys() ? operands_[1] : builder_.add(encoder, {operands_[1]}, label_);
    return Values{node_.op.is<op::Gather>() ? label : reshape(label, {1, -1})};
  }

  Builder& builder_;
  const Node& node_;
  const Values& copies_;
  Values operands_;
  std::string label_;
  std::int64_t& allowance_;
};

}  // namespace

Graph unfolded(const Graph& graph) {
  Graph flat = passes::inline_bodies(graph);
  const auto is_candidate = [&](const Node& node) { return may_unfold(flat, node); };
  if (std::ranges::none_of(flat.nodes(), is_candidate) || !unrunnable_nodes(flat).empty()) return flat;
  std::int64_t allowance = most_unrolled_nodes;
  return rewritten(flat, fold_constants, {.rewrite = Unfolder::rewrite(allowance)});
}

}  // namespace nir::lowering
