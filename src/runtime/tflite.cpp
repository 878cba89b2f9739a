#include "src/runtime/tflite.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <nir/evaluator.hpp>

#include "nir/rules/definition.hpp"
#include "nir/splice.hpp"
#include "src/tflite/quantization.hpp"
#include "src/tflite/short_curves.hpp"
#include "src/tflite/tflite.hpp"

namespace nir::runtime {
namespace {

// XNNPACK claims nothing on int16, and the optimized kernels leave most of it to the reference.
std::optional<Kernel> short_kernel(const dialect::Use& use) {
  const auto is_among = [&](std::string_view names) { return std::ranges::contains(words(names), use.row.name); };
  const std::size_t input = use.row.name == "TRANSPOSE_CONV" ? 2 : 0;
  if (!tflite::holds_shorts(use[input]) || is_among("QUANTIZE DEQUANTIZE")) return {};
  const std::size_t bias = input == 0 ? 2 : 3;
  const bool has_own_kernel =
      is_among("ADD SUB MEAN LEAKY_RELU") ||
      (is_among("CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV FULLY_CONNECTED") &&
       (!use.has(bias) || dialect::element_of(use[bias]) != ElementType::int64)) ||
      (is_among("LOGISTIC TANH") && tflite::is_near_power_of_two(tflite::scale_of(use, 0).scale));
  return Kernel{.unknown = has_own_kernel ? "on int16, nir has only its reference kernel" : ""};
}

bool has_codes(const dialect::Use& use) {
  const auto is_scaled = [](const dialect::Quantization& quantization) { return !quantization.empty(); };
  return std::ranges::any_of(use.call.operand_quantization, is_scaled) ||
         std::ranges::any_of(use.call.result_quantization, is_scaled);
}

Kernel kernel_of(Runtime runtime, const dialect::Use& use, const Type& result, bool has_subgraphs) {
  // Which nodes a delegate gets then depends on the shapes that only a run tells.
  if (has_subgraphs && has_codes(use)) return {.unknown = "it is quantized, in a model with branches or loops"};
  if (runtime == Runtime::reference) return reference_kernel(use);
  if (use.options.has(tflite::sparse_option) && has_codes(use)) {
    return {.unknown = "on sparse int8 weights, nir has only the reference kernels"};
  }
  if (const std::optional<Kernel> kernel = short_kernel(use)) return *kernel;
  return runtime == Runtime::xnnpack ? xnnpack_kernel(use, result) : optimized_kernel(use);
}

}  // namespace

Kernel reference_kernel(const dialect::Use& use) {
  return {.unknown = use.row.reference_defect != nullptr ? use.row.reference_defect(use) : ""};
}

Execution in_tflite(const Graph& graph, Runtime runtime) {
  Execution execution{.runtime = runtime, .graph = graph, .is_as_written = true, .within_reference = true};
  const bool has_subgraphs = std::ranges::any_of(
      graph.nodes(), [](const Node& node) { return !node.bodies.empty() && !dialect::is_dialect_call(node.op); });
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
      kernel =
          kernel_of(runtime, {{operands}, row, *data, data->options}, owner.type(node.outputs.front()), has_subgraphs);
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
