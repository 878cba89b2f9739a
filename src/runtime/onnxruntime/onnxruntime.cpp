#include "src/runtime/onnxruntime/onnxruntime.hpp"

#include <algorithm>
#include <functional>

#include <nir/evaluator.hpp>
#include <nir/ops/quantized.hpp>
#include <nir/ops/quantized_microsoft.hpp>
#include <nir/traversal.hpp>

#include "nir/splice.hpp"
#include "src/passes/inlining.hpp"
#include "src/runtime/onnxruntime/classical.hpp"
#include "src/runtime/onnxruntime/rules.hpp"

namespace nir::runtime {
namespace ort {
namespace {

bool has_quantizers(const Graph& graph) {
  return std::ranges::any_of(
      graph.nodes(),
      is_any_of<op::QuantizeLinear, op::DequantizeLinear, op::microsoft::QLinearSoftmax, op::microsoft::MatMulNBits>);
}

std::vector<Rules> departures() {
  return {kernel_departures(), classical_departures(), pool_departures(), resize_positions()};
}

std::vector<Rules> certain_rewrites() { return {float_defects(), pad_merges(), quantizer_merges(), unsigned_copies()}; }

std::vector<Rules> possible_rewrites(bool is_quantized) {
  if (!is_quantized) return {pool_allowances(), rounded_constants()};
  return {quantizer_allowances(),   product_allowances(), weights_only_allowances(), softmax_allowances(),
          elementwise_allowances(), resize_allowances(),  pool_allowances(),         rounded_constants()};
}

// Tells of a graph, in one pass, whether any rule has something to say. Of most float models none has.
bool is_left_alone(const Graph& graph, Findings& findings) {
  if (has_quantizers(graph)) return false;
  std::vector<Rules> all = departures();
  all.push_back(integer_resizes());
  all.append_range(certain_rewrites());
  all.append_range(possible_rewrites(false));
  return !has_patches(graph, all, findings) && findings.unknown.empty();
}

// The optimizer also goes through loops and branches, which the rules only look at.
void refuse_changed_bodies(const Graph& graph, Findings& findings) {
  const Survey survey(graph);
  for (const Node& node : graph.nodes()) {
    for (const Body& body : node.bodies) {
      if (body.failure) continue;
      Findings inner;
      refuse_changed_bodies(*body.graph, inner);
      const bool is_safe = is_left_alone(*body.graph, inner);
      findings.changes.append_range(inner.changes);
      if (is_safe) continue;
      Site{.survey = survey, .graph = graph, .node = node, .findings = findings}.refuse(
          "may rewrite the nodes of its body, where nir does not follow it");
      break;
    }
  }
}

class Session {
 public:
  explicit Session(const Graph& written) : written_(written), graph_(passes::inline_bodies(written)) {
    refuse_changed_bodies(graph_, findings_);
    Findings none;
    is_left_alone_ = is_left_alone(graph_, none);
    if (is_left_alone_) return;
    is_quantized_ = has_quantizers(graph_);
    if (is_quantized_) {
      const Survey survey(graph_);
      findings_.is_guess = std::ranges::any_of(graph_.nodes(), std::bind_front(is_hard_to_foresee, std::cref(survey)));
      graph_ = without_idle_nodes(graph_);
    }
    is_changed_ = patch(graph_, departures(), findings_);
    is_changed_ |= patch(graph_, {{integer_resizes()}}, findings_);
    findings_.has_departures |= is_changed_;
    is_changed_ |= patch(graph_, certain_rewrites(), findings_);
    if (is_quantized_) graph_ = with_weights_folded(graph_);
  }

  std::vector<Diagnostic> changes() && {
    if (!is_left_alone_) has_patches(graph_, possible_rewrites(is_quantized_), findings_);
    return std::move(findings_.changes);
  }

  Execution execution() && {
    Graph enclosure = graph_;
    const bool is_noisy = !is_left_alone_ && patch(enclosure, possible_rewrites(is_quantized_), findings_);
    const bool is_fused = !is_left_alone_ && fuse();
    Execution execution{.runtime = Runtime::onnxruntime,
                        .graph = is_changed_ || is_fused ? graph_ : written_,
                        .is_as_written = !is_changed_ && !is_noisy && !is_fused,
                        .within_reference = !is_changed_ && !findings_.exceeds_rounding,
                        .is_guess = findings_.is_guess,
                        .unknown = std::move(findings_.unknown),
                        .changes = std::move(findings_.changes)};
    if (is_noisy || is_fused) execution.enclosure = enclosure;
    return execution;
  }

 private:
  bool fuse() {
    bool is_fused = false;
    if (is_quantized_) {
      for (const Rules rules : {gemm_fusions(), backward_propagation(), forward_propagation(), weight_quantization(),
                                limit_removals(), unsigned_conversions()}) {
        is_fused |= patch(graph_, {{rules}}, findings_);
      }
      is_fused |= patch(graph_, {{group_fusions(), weights_only_fusions(), softmax_fusions()}}, findings_);
    }
    is_fused |= patch(graph_, {{pools_in_blocks()}}, findings_);
    if (is_fused) graph_ = rewritten(graph_, fold_constants, {.drop_unused = true});
    return is_fused;
  }

  const Graph& written_;
  Graph graph_;
  Findings findings_;
  bool is_left_alone_ = false;
  bool is_quantized_ = false;
  bool is_changed_ = false;
};

}  // namespace
}  // namespace ort

Execution in_onnxruntime(const Graph& graph) {
  // What cannot be run is refused by whoever tries.
  if (!unrunnable_nodes(graph).empty()) return {.runtime = Runtime::onnxruntime, .graph = graph, .is_as_written = true};
  return ort::Session(graph).execution();
}

std::vector<Diagnostic> changes_in_onnxruntime(const Graph& graph) {
  return unrunnable_nodes(graph).empty() ? ort::Session(graph).changes() : std::vector<Diagnostic>();
}

}  // namespace nir::runtime
