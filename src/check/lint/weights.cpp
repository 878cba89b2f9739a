#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nir/check.hpp>
#include <nir/ops/normalization.hpp>
#include <nir/ops/structure.hpp>
#include <nir/traversal.hpp>

#include "src/check/lint/rules.hpp"
#include "src/check/non_finite.hpp"

namespace nir::checking {
namespace {

// Exporters repeat small constants all the time, and at no cost.
constexpr std::size_t least_duplicate_bytes = 1024;

struct Weight {
  std::string name;
  Tensor tensor;
  bool is_multiplied = false;
  bool is_added = false;
  bool is_needed = false;  // by the outputs
};

// Each stored tensor once, although a function's may be in many bodies.
std::vector<Weight> weights_of(const Graph& model) {
  constexpr std::array<std::string_view, 7> products{"Conv",   "ConvTranspose", "Gemm", "MatMul",
                                                     "Einsum", "Mul",           "PRelu"};
  std::vector<Weight> weights;
  std::unordered_map<const void*, std::size_t> positions;
  const std::vector<bool> needed = model.needed_for(model.output_values());
  visit_nodes(model, [&](const Graph& graph, const Node& node) {
    if (const auto* constant = node.op.as<op::Constant>()) {
      if (positions.emplace(constant->value.storage_id(), weights.size()).second) {
        weights.emplace_back(graph.name(node.outputs[0]), constant->value);
      }
      weights[positions[constant->value.storage_id()]].is_needed |=
          &graph != &model || needed[graph[node.outputs[0]].node];
    }
    for (std::size_t operand = 0; operand < node.inputs.size(); ++operand) {
      const Tensor* tensor = constant_operand(graph, node, operand);
      const auto position = tensor ? positions.find(tensor->storage_id()) : positions.end();
      if (position == positions.end()) continue;
      weights[position->second].is_multiplied |= std::ranges::contains(products, node.op.name());
      weights[position->second].is_added |= node.op.name() == "Add";
    }
  });
  return weights;
}

// Healthy models have infinities as masks, padding and open bounds.
bool is_deliberate(const NonFinite& found, const Weight& weight) {
  return found.nans == 0 && found.rest_is_zero && !weight.is_multiplied &&
         !(weight.is_added && found.has_positive_infinity);
}

std::string non_finite_fault(const Weight& weight) {
  const NonFinite found = find_non_finite(weight.tensor);
  if (!found.any() || is_deliberate(found, weight)) return {};
  return fmt::format("the weight \"{}\" holds {}", weight.name, to_string(found, weight.tensor));
}

std::string_view contents(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()};
}

// Such as a bias of zeros, which many layers may have.
bool is_uniform(const Tensor& tensor) {
  return contents(tensor).starts_with(contents(tensor).substr(byte_width(tensor.element_type())));
}

void lint_duplicates(const std::vector<Weight>& weights, Remarks& remarks) {
  // Ordered by contents: comparing two different tensors stops at their first bytes, where a hash would read them all.
  const auto precedes = [](const Weight* a, const Weight* b) {
    if (a->tensor.element_type() != b->tensor.element_type()) {
      return a->tensor.element_type() < b->tensor.element_type();
    }
    if (a->tensor.extents() != b->tensor.extents()) return a->tensor.extents() < b->tensor.extents();
    return contents(a->tensor) < contents(b->tensor);
  };
  std::set<const Weight*, decltype(precedes)> seen;
  for (const Weight& weight : weights) {
    const Tensor& tensor = weight.tensor;
    const std::size_t bytes = static_cast<std::size_t>(tensor.size()) * byte_width(tensor.element_type());
    if (tensor.element_type() == ElementType::string || bytes < least_duplicate_bytes) continue;
    const auto [first, is_new] = seen.insert(&weight);
    if (is_new || is_uniform(tensor)) continue;
    remarks.warn("duplicate-weight", fmt::format(R"(the weight "{}", {}, is a copy of "{}")", weight.name,
                                                 to_string(tensor.type()), (*first)->name));
  }
}

}  // namespace

void lint_stored_tensors(const Graph& graph, Remarks& remarks) {
  const std::vector<Weight> weights = weights_of(graph);
  for (const Weight& weight : weights) {
    if (std::string fault = non_finite_fault(weight); !fault.empty()) {
      remarks.warn("non-finite-weight", std::move(fault));
    }
  }
  lint_duplicates(weights, remarks);
}

void lint_variance(const Graph& graph, const Node& node, Remarks& remarks) {
  constexpr std::size_t variance_operand = 4;
  const auto* normalization = node.op.as<op::BatchNormalization>();
  const Tensor* stored = normalization ? constant_operand(graph, node, variance_operand) : nullptr;
  if (!stored || normalization->training_mode) return;
  const std::vector<double> variances = stored->to_reals();
  const auto bad =
      std::ranges::find_if(variances, [&](double variance) { return variance + normalization->epsilon <= 0; });
  if (bad == variances.end()) return;
  remarks.warn("bad-variance", graph, node,
               fmt::format("the variance of channel {} is {:g}, which epsilon {} does not make positive",
                           bad - variances.begin(), *bad, normalization->epsilon));
}

}  // namespace nir::checking

std::vector<nir::Diagnostic> nir::non_finite_weights(const Graph& graph) {
  std::vector<Diagnostic> found;
  for (const checking::Weight& weight : checking::weights_of(graph)) {
    std::string fault = weight.is_needed ? checking::non_finite_fault(weight) : "";
    if (!fault.empty()) found.push_back({.code = "not-verifiable", .message = std::move(fault)});
  }
  return found;
}
