#include "src/passes/classifiers.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include <nir/evaluator.hpp>
#include <nir/ops/cast.hpp>
#include <nir/ops/indexing.hpp>
#include <nir/ops/ml_models.hpp>
#include <nir/ops/reduction.hpp>
#include <nir/ops/structure.hpp>

#include "nir/expansions/expansion.hpp"
#include "nir/shapes/axes.hpp"
#include "nir/splice.hpp"
#include "src/passes/survey.hpp"

namespace nir::passes {
namespace {

namespace ml = op::ml;

bool keeps_values(ElementType from, ElementType to) {
  return from == to || (from == ElementType::int32 && to == ElementType::int64);
}

// The value whose elements it has, before any reshapes and any casts that keep them.
ValueId source_of(const Graph& graph, ValueId value) {
  while (true) {
    const Node& node = graph.producer(value);
    const bool keeps =
        node.op.is<op::Cast>() && keeps_values(graph.type(node.inputs.front()).element, graph.type(value).element);
    if (!keeps && !only_reshapes(node.op)) return value;
    value = node.inputs.front();
  }
}

const Node& origin_of(const Graph& graph, ValueId value) { return graph.producer(source_of(graph, value)); }

bool is_classifier(const Node& node) {
  return node.op.is<ml::LinearClassifier>() || node.op.is<ml::SVMClassifier>() ||
         node.op.is<ml::TreeEnsembleClassifier>();
}

// Shows the ArgMax within each classifier.
Graph with_classifiers_expanded(const Graph& graph) {
  if (std::ranges::none_of(graph.nodes(), is_classifier)) return graph;
  const auto expand = [](Builder& builder, const Graph& owner, const Node& node, const Values& copies) {
    if (!is_classifier(node)) return std::optional<Values>();
    const Values operands = copies_of(node.inputs, copies);
    const auto as_its_part = [&](Builder& scope, const Graph& /*expansion*/, Node part, const Values& earlier) {
      part.name = owner.label(node);
      return std::optional(copy_node(scope, part, earlier, {}));
    };
    const std::array facts{std::optional(Facts{.type = operands[0].type()})};
    return expansion_of(node.op, facts).transform([&](const Graph& parts) {
      return builder.splice(parts, operands, {.keep_names = false, .rewrite = as_its_part});
    });
  };
  return rewritten(graph, fold_constants, {.rewrite = expand});
}

// It keeps every value, for a query may ask for any.
Graph with_outputs(const Graph& graph, std::span<const Output> outputs) {
  Builder builder({.fold = fold_constants, .bodies_may_fail = true});
  Values copies(graph.values().size());
  for (const Node& node : graph.nodes()) {
    const Values results = node.op.is<op::Input>() ? Values{builder.input({}, graph.type(node.outputs.front()))}
                                                   : copy_node(builder, node, copies, {});
    for (const auto& [original, copy] : std::views::zip(node.outputs, results)) {
      copies[original.index] = copy;
      for (const std::string& name : graph[original].names) builder.name(copy, name);
    }
  }
  for (const Output& output : outputs) builder.output(output.name, copies[output.value.index]);
  return builder.finish();
}

struct Choice {
  ValueId position;  // The result of the ArgMax.
  std::optional<Tensor> labels;
};

std::optional<Choice> choice_behind(const Graph& graph, ValueId value) {
  const Node& node = origin_of(graph, value);
  if (node.op.is<op::ArgMax>()) return Choice{node.outputs.front()};
  return looked_up_labels(graph, node).transform([&](const Tensor& labels) {
    return Choice{source_of(graph, node.inputs[1]), labels};
  });
}

bool is_text(const Graph& graph, const Output& output) {
  return graph.type(output.value).element == ElementType::string;
}

bool is_map(const Graph& graph, const Output& output) { return origin_of(graph, output.value).op.is<ml::ZipMap>(); }

// The verifier makes the most of an ArgMax that is the only output.
bool may_be_label(const Graph& graph, const Output& output) {
  return is_text(graph, output) ||
         (graph.outputs().size() == 1 && graph.type(output.value).element == ElementType::int64);
}

// Whether a number can mean nothing but a position among these labels.
bool stand_for_positions(const Tensor& labels) {
  if (labels.element_type() == ElementType::string) return true;
  return is_integer(labels.element_type()) &&
         std::ranges::equal(labels.to_integers(), std::views::iota(std::int64_t{0}, labels.size()));
}

}  // namespace

std::optional<Tensor> looked_up_labels(const Graph& graph, const Node& node) {
  if (!node.op.is<op::Gather>() && !node.op.is<ml::ArrayFeatureExtractor>()) return {};
  const std::optional<Tensor>& labels = graph[node.inputs[0]].constant;
  const Node& source = origin_of(graph, node.inputs[1]);
  if (!labels || labels->rank() != 1 || !source.op.is<op::ArgMax>()) return {};
  const Shape& scores = graph.type(source.inputs.front()).shape;
  const bool has_all =
      scores &&
      certainly_at_most((*scores)[resolve_axis(source.op.as<op::ArgMax>()->axis, scores->size())], labels->size());
  return has_all ? labels : std::nullopt;
}

Graph without_maps(const Graph& graph) {
  std::vector<Output> outputs(std::from_range, graph.outputs());
  const bool had_maps = std::erase_if(outputs, [&](const Output& output) { return is_map(graph, output); }) > 0;
  return had_maps && !outputs.empty() ? with_outputs(graph, outputs) : graph;
}

std::optional<Graph> scores_behind_label(const Graph& model) {
  const Graph graph = with_classifiers_expanded(model);
  std::vector<Output> scores;
  for (const Output& output : graph.outputs()) {
    const std::optional<Choice> choice = choice_behind(graph, output.value);
    if (!choice || graph.type(output.value).size() != 1) continue;
    if (choice->labels && !stand_for_positions(*choice->labels)) {
      throw Error(Failure::usage, "usage",
                  "a top class is counted by its position, but this model's labels are other numbers; write a query "
                  "about the label");
    }
    scores.push_back({.name = output.name, .value = graph.producer(choice->position).inputs.front()});
  }
  return scores.size() == 1 ? std::optional(with_outputs(graph, scores)) : std::nullopt;
}

Graph with_numeric_outputs(const Graph& model) {
  const auto is_wanted = [&](const Output& output) { return may_be_label(model, output); };
  if (!unrunnable_nodes(model).empty()) return model;
  const Graph graph = std::ranges::any_of(model.outputs(), is_wanted) ? with_classifiers_expanded(model) : model;
  std::vector<Output> outputs(std::from_range, graph.outputs());
  for (Output& output : outputs) {
    const std::optional<Choice> choice = choice_behind(graph, output.value);
    if (is_map(graph, output)) {
      output.value = origin_of(graph, output.value).inputs.front();
    } else if (choice && choice->labels && may_be_label(graph, output) && stand_for_positions(*choice->labels)) {
      output.value = choice->position;
    }
  }
  return std::ranges::equal(outputs, graph.output_values(), {}, &Output::value) ? model : with_outputs(graph, outputs);
}

}  // namespace nir::passes
