#include "src/runtime/tflite.hpp"

#include <optional>
#include <utility>

#include <nir/evaluator.hpp>

#include "nir/splice.hpp"
#include "src/tflite/tflite.hpp"

namespace nir::runtime {
namespace {

Kernel kernel_of(Runtime runtime, const dialect::Use& use, const Type& result) {
  if (runtime == Runtime::reference) return reference_kernel(use);
  return runtime == Runtime::xnnpack ? xnnpack_kernel(use, result) : optimized_kernel(use);
}

}  // namespace

Kernel reference_kernel(const dialect::Use& use) {
  return {.unknown = use.row.reference_defect != nullptr ? use.row.reference_defect(use) : ""};
}

Execution in_tflite(const Graph& graph, Runtime runtime) {
  Execution execution{.runtime = runtime, .graph = graph, .is_as_written = true, .within_reference = true};
  const auto rewrite = [&](Builder& builder, const Graph& owner, const Node& node,
                           const Values& copies) -> std::optional<Values> {
    const std::optional<dialect::CallData> data = dialect::call_data_of(node.op, tflite::operators());
    if (!data) return {};
    const auto finding = [&](Severity severity, std::string code, std::string message) -> Diagnostic {
      return {severity, std::move(code), owner.label(node), std::string(node.op.name()), std::move(message)};
    };
    const Values operands = copies_of(node.inputs, copies);
    dialect::Row row = *tflite::operators().find(node.op.name());
    Kernel kernel;
    std::optional<Values> results;
    try {
      kernel = kernel_of(runtime, {{operands}, row, *data, data->options}, owner.type(node.outputs.front()));
      if (kernel.body != nullptr) {
        row.to_ir = kernel.body;
        results = dialect::add_operator(builder, tflite::operators(), row, *data, operands);
      }
    } catch (const Error& error) {
      kernel.unknown = error.diagnostics().front().message;
    }
    if (!kernel.unknown.empty()) {
      execution.unknown.push_back(finding(Severity::error, "unknown-rewrite", kernel.unknown));
    }
    if (!kernel.change.empty()) {
      execution.changes.push_back(finding(Severity::warning, "runtime-rewrite", kernel.change));
    }
    execution.is_as_written = execution.is_as_written && !results;
    execution.within_reference = execution.within_reference && kernel.within_reference;
    // Bodies hold no further operators of the format, so they are copied as they are.
    return results ? results : copy_node(builder, node, copies, {});
  };
  Graph changed = rewritten(graph, fold_constants, {.rewrite = rewrite});
  if (!execution.is_as_written) execution.graph = std::move(changed);
  return execution;
}

}  // namespace nir::runtime
