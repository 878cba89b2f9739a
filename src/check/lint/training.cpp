#include <algorithm>

#include <nir/ops/generator.hpp>
#include <nir/ops/normalization.hpp>

#include "src/check/lint/rules.hpp"

namespace nir::checking {
namespace {

bool is_zero(const Tensor* tensor) {
  return tensor != nullptr && std::ranges::all_of(tensor->to_reals(), [](double element) { return element == 0; });
}

}  // namespace

bool draws_random_numbers(const Graph& graph, const Node& node) {
  if (!node.op.is<op::Dropout>()) return node.op.schema().is_random && node.op.schema().domain != structural_domain;
  constexpr std::size_t ratio = 1;
  constexpr std::size_t training_mode = 2;
  return node.inputs.size() > training_mode && !is_zero(constant_operand(graph, node, training_mode)) &&
         !is_zero(constant_operand(graph, node, ratio));
}

void lint_training(const Graph& graph, const Node& node, Remarks& remarks) {
  if (const auto* normalization = node.op.as<op::BatchNormalization>(); normalization && normalization->training_mode) {
    remarks.warn("training-mode", graph, node, "it is in training mode, so each result depends on the whole batch");
  }
  if (!draws_random_numbers(graph, node)) return;
  if (node.op.is<op::Dropout>()) {
    remarks.warn("training-mode", graph, node, "its training_mode is not fixed to false, so it can drop at random");
  } else {
    remarks.warn("random-operator", graph, node, "it draws random numbers, so results differ between runtimes or runs");
  }
}

}  // namespace nir::checking
