#include "src/review/diff/terms.hpp"

#include <algorithm>
#include <ranges>

#include <boost/container_hash/hash.hpp>
#include <fmt/format.h>
#include <nir/limits.hpp>
#include <nir/ops/structure.hpp>
#include <nir/traversal.hpp>

#include "nir/equivalence.hpp"
#include "nir/fault.hpp"
#include "src/review/activations.hpp"
#include "src/review/diff/settings.hpp"

namespace nir::review {
namespace {

class Flattener {
 public:
  explicit Flattener(Vocabulary& vocabulary) : vocabulary_(vocabulary) {}

  Terms flatten(const Graph& graph, std::span<const std::size_t> input_labels) && {
    std::vector<Edge> arguments;
    for (const auto [input, label] : std::views::zip(graph.inputs(), input_labels)) {
      const TermId term = add_source(Term::Kind::input, graph, input, fmt::format("input {}", label));
      made_.inputs.push_back(term);
      made_.nodes.emplace_back(&graph.producer(input), term);
      arguments.push_back({.term = term});
    }
    made_.outputs = add_graph(graph, arguments, 0);
    mark_live();
    return std::move(made_);
  }

 private:
  // `arguments` stand for its inputs, and then its captures.
  std::vector<Edge> add_graph(const Graph& graph, std::span<const Edge> arguments, std::size_t depth) {
    // Calls share the body of a function, which is written out here for each of them.
    visited_ += graph.nodes().size();
    require(visited_ <= limits::nodes, Fault::limit, "the graph is past the limit of {} on nodes", limits::nodes);
    std::vector<Edge> edges(graph.values().size());
    std::size_t given = 0;
    for (const ValueId input : graph.inputs()) edges[input.index] = arguments[given++];
    for (const ValueId capture : graph.captures()) edges[capture.index] = arguments[given++];
    for (const Node& node : graph.nodes()) {
      if (node.op.is<op::Input>() || node.op.is<op::Capture>()) continue;
      const TermId term =
          node.op.is<op::Constant>() ? add_constant(graph, node) : add_operation(graph, node, edges, depth);
      for (std::uint32_t result = 0; const ValueId output : node.outputs) {
        edges[output.index] = {.term = term, .result = result++};
      }
    }
    std::vector<Edge> results;
    for (const Output& output : graph.outputs()) results.push_back(edges[output.value.index]);
    return results;
  }

  std::vector<Edge> add_body(const Body& body, std::span<const Edge> around, std::size_t depth) {
    std::vector<Edge> arguments;
    for (const ValueId input : body.graph->inputs()) {
      const std::string label = fmt::format("parameter {} at depth {}", arguments.size(), depth);
      arguments.push_back({.term = add_source(Term::Kind::parameter, *body.graph, input, label)});
    }
    for (const ValueId captured : body.captured) arguments.push_back(around[captured.index]);
    return add_graph(*body.graph, arguments, depth);
  }

  TermId add_source(Term::Kind kind, const Graph& graph, ValueId value, const std::string& text) {
    const std::size_t label = vocabulary_.number_of(text);
    return add({.kind = kind, .graph = &graph, .node = &graph.producer(value), .op = label, .label = label}, true);
  }

  TermId add_constant(const Graph& graph, const Node& node) {
    const Tensor& tensor = node.op.as<op::Constant>()->value;
    const bool is_small = tensor.size() <= limits::folded_elements;
    const std::size_t label = vocabulary_.number_of("constant " + key_of(tensor, is_small));
    return add({.kind = Term::Kind::constant, .graph = &graph, .node = &node, .label = label}, is_small);
  }

  TermId add_operation(const Graph& graph, const Node& node, std::span<const Edge> edges, std::size_t depth) {
    Term term{.graph = &graph, .node = &node, .is_repeated = node.provenance.is_repeated};
    std::string text = "operator " + qualified_name(node.op);
    term.op = vocabulary_.number_of(text);
    for (const auto& [name, setting] : settings_of(node)) {
      text += fmt::format(" {}:{}={}:{}", name.size(), name, setting.key.size(), setting.key);
    }
    term.label = vocabulary_.number_of(fmt::format("{} {}", term.op, text));
    for (const ValueId input : node.inputs) term.operands.push_back(input ? edges[input.index] : Edge());
    if (has_own_bodies(node)) {
      for (const Body& body : node.bodies) term.operands.append_range(add_body(body, edges, depth + 1));
    }
    const TermId id = add(std::move(term), is_repeatable(node) && !draws_random_numbers(graph, node));
    made_.nodes.emplace_back(&node, id);
    return id;
  }

  TermId add(Term term, bool may_merge) {
    const auto id = static_cast<TermId>(made_.terms.size());
    std::vector<std::size_t> key{term.label};
    term.signature = term.label;
    for (const Edge edge : term.operands) {
      key.insert(key.end(), {edge.term, edge.result});
      boost::hash_combine(term.signature, made_.is_constant(edge) ? made_[edge.term].label + 1 : 0);
    }
    if (may_merge) {
      if (const auto [equal, is_new] = known_.try_emplace(std::move(key), id); !is_new) {
        made_.terms[equal->second].is_repeated = true;
        return equal->second;
      }
    }
    made_.terms.push_back(std::move(term));
    return id;
  }

  void mark_live() {
    for (const Edge output : made_.outputs) made_.terms[output.term].is_live = true;
    for (const Term& term : std::views::reverse(made_.terms)) {
      for (const Edge edge : term.operands) {
        if (term.is_live && edge.term != no_term) made_.terms[edge.term].is_live = true;
      }
    }
  }

  Vocabulary& vocabulary_;
  Terms made_;
  std::unordered_map<std::vector<std::size_t>, TermId, boost::hash<std::vector<std::size_t>>> known_;
  std::size_t visited_ = 0;
};

}  // namespace

const Tensor& Term::tensor() const { return node->op.as<op::Constant>()->value; }

Edge Terms::main_operand(TermId term) const {
  const std::vector<Edge>& operands = terms[term].operands;
  const auto found = std::ranges::find_if(operands, [&](Edge edge) { return varies(edge); });
  if (found != operands.end()) return *found;
  return operands.empty() ? Edge() : operands.front();
}

Terms terms_of(const Graph& graph, std::span<const std::size_t> input_labels, Vocabulary& vocabulary) {
  return Flattener(vocabulary).flatten(graph, input_labels);
}

}  // namespace nir::review
