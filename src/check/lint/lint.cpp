#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <nir/check.hpp>
#include <nir/traversal.hpp>

#include "src/check/lint/rules.hpp"

namespace nir {
namespace checking {
namespace {

constexpr std::size_t kept_per_code = 5;

void add_structural(const Model& model, Remarks& remarks) {
  // A rejected node may have lost its operands, which would then look unused.
  if (!model.failure) lint_unused(model.graph, remarks);
  lint_pinned_dimensions(model.graph, remarks);
  visit_nodes(model.graph, [&](const Graph& graph, const Node& node) {
    lint_training(graph, node, remarks);
    lint_windows(graph, node, remarks);
  });
}

void add_numerical(const Model& model, Remarks& remarks) {
  lint_stored_tensors(model.graph, remarks);
  visit_nodes(model.graph, [&](const Graph& graph, const Node& node) {
    lint_variance(graph, node, remarks);
    lint_scales(graph, node, remarks);
    lint_integer_products(graph, node, remarks);
  });
  if (!model.failure) lint_runtimes(model.graph, remarks);
}

}  // namespace

void Remarks::warn(std::string_view code, std::string message) {
  add({.severity = Severity::warning, .code = std::string(code), .message = std::move(message)});
}

void Remarks::warn(std::string_view code, const Graph& graph, const Node& node, std::string message) {
  add({Severity::warning, std::string(code), graph.label(node), std::string(node.op.name()), std::move(message)});
}

void Remarks::note(std::string_view code, const Graph& graph, const Node& node, std::string message) {
  add({Severity::note, std::string(code), graph.label(node), std::string(node.op.name()), std::move(message)});
}

void Remarks::add(Diagnostic diagnostic) {
  if (++counts_[diagnostic.code] <= kept_per_code) kept_.push_back(std::move(diagnostic));
}

std::vector<Diagnostic> Remarks::finish() {
  for (const auto& [code, count] : counts_) {
    if (count <= kept_per_code) continue;
    const auto last = std::ranges::find_last(kept_, code, &Diagnostic::code).begin();
    last->message += fmt::format(" (and {} more like it)", count - kept_per_code);
  }
  return std::move(kept_);
}

const Tensor* constant_operand(const Graph& graph, const Node& node, std::size_t position) {
  if (position >= node.inputs.size() || !node.inputs[position]) return nullptr;
  const std::optional<Tensor>& constant = graph[node.inputs[position]].constant;
  return constant ? &*constant : nullptr;
}

}  // namespace checking

std::vector<Diagnostic> lint_structure(const Model& model) {
  checking::Remarks remarks;
  checking::add_structural(model, remarks);
  return remarks.finish();
}

std::vector<Diagnostic> lint(const Model& model) {
  checking::Remarks remarks;
  checking::add_numerical(model, remarks);
  checking::add_structural(model, remarks);
  return remarks.finish();
}

}  // namespace nir
