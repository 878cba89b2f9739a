#include <nir/ops/generator.hpp>
#include <nir/ops/normalization.hpp>
#include <nir/traversal.hpp>

#include "src/check/lint/rules.hpp"

namespace nir::checking {

void lint_training(const Graph& graph, const Node& node, Remarks& remarks) {
  if (const auto* normalization = node.op.as<op::BatchNormalization>(); normalization && normalization->training_mode) {
    remarks.warn("training-mode", graph, node, "it is in training mode, so each result depends on the whole batch");
  }
  // The nodes of a body get their own warnings.
  if (!node.bodies.empty() || !draws_random_numbers(graph, node)) return;
  if (node.op.is<op::Dropout>()) {
    remarks.warn("training-mode", graph, node, "its training_mode is not fixed to false, so it can drop at random");
  } else {
    remarks.warn("random-operator", graph, node, "it draws random numbers, so results differ between runtimes or runs");
  }
}

}  // namespace nir::checking
