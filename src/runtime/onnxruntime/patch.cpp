#include "src/runtime/onnxruntime/patch.hpp"

#include <ranges>
#include <unordered_map>

#include <fmt/format.h>
#include <nir/evaluator.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/enclosure.hpp>

#include "nir/splice.hpp"

namespace nir::runtime::ort {
namespace {

using Patches = std::unordered_map<const Node*, Patch>;

Diagnostic about(const Site& site, Severity severity, std::string code, std::string_view message) {
  return {.severity = severity,
          .code = std::move(code),
          .node = site.graph.label(site.node),
          .op = std::string(site.node.op.name()),
          .message = fmt::format("onnxruntime {}", message)};
}

Patches patches_for(const Survey& survey, std::span<const Rules> tables, Findings& findings) {
  const Graph& graph = survey.graph();
  Patches patches;
  for (const auto& [node, is_needed] : std::views::zip(graph.nodes(), graph.needed_for(graph.output_values()))) {
    if (!is_needed) continue;
    const Schema* const schema = &node.op.schema();
    for (const Rule& rule : tables | std::views::join) {
      if (rule.schema != schema) continue;
      Patch found = rule.apply({.survey = survey, .graph = graph, .node = node, .findings = findings});
      if (found && node.outputs.size() == 1) patches.try_emplace(&node, std::move(found));
    }
  }
  return patches;
}

}  // namespace

Values Editor::operands() const { return copies_of(node.inputs, copies); }

Value Editor::add(const Op& op, const Values& inputs) const {
  return builder.add_node(op, inputs, {.name = node.name, .provenance = node.provenance}).front();
}

Value Editor::noisy(Value value, Value radius) const { return add(op::Noise{}, {value, radius}); }

Value Editor::between(Value one, Value other) const {
  const Value half =
      add(op::Mul{}, {add(op::Sub{}, {other, one}), constant(Tensor::scalar(0.5).as(one.type().element))});
  return noisy(add(op::Add{}, {one, half}), half);
}

void Site::warn(std::string_view message) const {
  findings.changes.push_back(about(*this, Severity::warning, "runtime-rewrite", message));
}

Patch Site::refuse(std::string_view message) const {
  findings.unknown.push_back(about(*this, Severity::error, "unknown-rewrite", message));
  return {};
}

Patch Site::refuse_defect(std::string_view message) const {
  warn(message);
  return refuse(message);
}

bool has_patches(const Graph& graph, std::span<const Rules> tables, Findings& findings) {
  const Survey survey(graph);
  return !patches_for(survey, tables, findings).empty();
}

bool patch(Graph& graph, std::span<const Rules> tables, Findings& findings) {
  const Graph before = graph;
  const Survey survey(before);
  const Patches patches = patches_for(survey, tables, findings);
  if (patches.empty()) return false;
  const auto apply = [&](Builder& builder, const Graph&, const Node& node, const Values& copies) {
    const auto found = patches.find(&node);
    if (found == patches.end()) return std::optional<Values>();
    return std::optional(Values{found->second({.builder = builder, .node = node, .copies = copies})});
  };
  graph = rewritten(before, fold_constants, {.drop_unused = true, .rewrite = apply});
  return true;
}

}  // namespace nir::runtime::ort
