// Rewrites that follow from what is known before any run.
#include <algorithm>

#include <nir/evaluator.hpp>
#include <nir/ops/control.hpp>
#include <nir/ops/structure.hpp>

#include "nir/splice.hpp"
#include "src/passes/site.hpp"
#include "src/passes/survey.hpp"

namespace nir::passes {
namespace {

// A constant this small takes about as much of a file as the node that it replaces.
constexpr std::int64_t free_bytes = 128;

Dim bytes_of(const Type& type) { return type.size() * static_cast<std::int64_t>(byte_width(type.element)); }

// By how much the model grows if the results are stored, or nothing if that cannot be told in advance.
std::optional<std::int64_t> growth(const Site& site) {
  Dim bytes = -free_bytes;
  for (const ValueId output : site.node.outputs) bytes = bytes + bytes_of(site.graph.type(output));
  for (std::size_t i = 0; i < site.operands.size(); ++i) {
    if (stored_tensor(site.operands[i]) && site.is_only_user_of(i)) bytes = bytes - bytes_of(site.operands[i].type());
  }
  return bytes.number();
}

// The builder works out shapes even where the tensors that have them are not constant.
std::optional<std::vector<Tensor>> noted_integers(const Site& site) {
  std::vector<Tensor> results;
  for (const ValueId output : site.node.outputs) {
    const std::optional<Tensor>& noted = site.graph[output].constant;
    if (!noted || is_float(noted->element_type())) return std::nullopt;
    results.push_back(*noted);
  }
  return results;
}

std::optional<std::vector<Tensor>> evaluated(const Site& site) {
  std::vector<std::optional<Tensor>> operands;
  for (const Value operand : site.operands) {
    if (!operands.emplace_back(stored_tensor(operand)) && operand) return std::nullopt;
  }
  try {
    return evaluate(site.node.op, operands, site.node.outputs.size());
  } catch (const Error&) {
    return std::nullopt;  // it may be in a branch that is never taken
  }
}

}  // namespace

Replacement fold_constant(const Site& site) {
  const Op& op = site.node.op;
  // Folding a quantized operator would erase the quantization that a runtime looks for.
  if (op.is<op::Constant>() || op.schema().is_random || !site.node.bodies.empty() || is_quantized(op)) return {};
  const std::optional<std::int64_t> grows_by = growth(site);
  if (!grows_by || *grows_by > site.spare_bytes) return {};
  const std::optional<std::vector<Tensor>> results = noted_integers(site).or_else([&] { return evaluated(site); });
  if (!results) return {};

  site.spare_bytes -= std::max<std::int64_t>(*grows_by, 0);
  Values constants;
  for (const Tensor& result : *results) constants.push_back(site.builder.constant(result));
  return constants;
}

Replacement take_constant_branch(const Site& site) {
  if (!site.node.op.is<op::If>()) return {};
  const std::optional<Tensor> condition = site.operands.front().info().constant;
  if (!condition || condition->size() != 1) return {};
  const Body& taken = site.node.bodies[condition->values<bool>().front() ? 0 : 1];
  if (taken.failure) return {};
  return site.builder.splice(*taken.graph, copies_of(taken.captured, site.copies));
}

}  // namespace nir::passes
