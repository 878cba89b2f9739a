#include "src/runtime/onnxruntime/onnxruntime.hpp"

#include <algorithm>

#include <nir/evaluator.hpp>
#include <nir/ops/quantized.hpp>
#include <nir/ops/quantized_microsoft.hpp>
#include <nir/traversal.hpp>

#include "nir/splice.hpp"
#include "src/passes/inlining.hpp"
#include "src/runtime/onnxruntime/rules.hpp"

namespace nir::runtime {
namespace ort {
namespace {

bool has_quantizers(const Graph& graph) {
  return std::ranges::any_of(
      graph.nodes(),
      is_any_of<op::QuantizeLinear, op::DequantizeLinear, op::microsoft::QLinearSoftmax, op::microsoft::MatMulNBits>);
}

// The optimizer also goes through loops and branches, where the rules can only tell that it may change something.
void refuse_changed_bodies(const Survey& survey, const Node& node, Findings& findings) {
  Findings inner;
  for (const Body& body : node.bodies) {
    const Graph& graph = *body.graph;
    if (body.failure) continue;
    const bool is_changed =
        has_quantizers(graph) ||
        has_patches(graph, {kernel_departures(), pool_departures(), float_defects(), pad_merges(), rounded_constants()},
                    inner);
    const Survey within(graph);
    for (const Node& nested : graph.nodes()) refuse_changed_bodies(within, nested, inner);
    if (!is_changed && inner.unknown.empty()) continue;
    const Site site{.survey = survey, .graph = survey.graph(), .node = node, .findings = findings};
    site.refuse("may rewrite the nodes of its body, where nir does not follow it");
    break;
  }
  findings.changes.append_range(inner.changes);
}

class Session {
 public:
  explicit Session(const Graph& written) : written_(written), graph_(passes::inline_bodies(written)) {
    const Survey survey(graph_);
    for (const Node& node : graph_.nodes()) refuse_changed_bodies(survey, node, findings_);
    is_quantized_ = has_quantizers(graph_);
    if (is_quantized_) {
      findings_.is_guess =
          std::ranges::any_of(graph_.nodes(), [&](const Node& node) { return is_hard_to_foresee(survey, node); });
      graph_ = without_idle_nodes(graph_);
    }
    findings_.has_departures =
        patch(graph_, {kernel_departures(), pool_departures(), float_defects()}, findings_) || findings_.has_departures;
    is_changed_ =
        patch(graph_, {pad_merges(), quantizer_merges(), unsigned_copies()}, findings_) || findings_.has_departures;
    if (is_quantized_) graph_ = with_weights_folded(graph_);
  }

  std::vector<Diagnostic> changes() && {
    if (is_quantized_) {
      has_patches(graph_,
                  {quantizer_allowances(), product_allowances(), weights_only_allowances(), softmax_allowances(),
                   elementwise_allowances()},
                  findings_);
    }
    return std::move(findings_.changes);
  }

  Execution execution() && {
    Graph enclosure = graph_;
    const bool is_noisy = is_quantized_
                              ? patch(enclosure,
                                      {quantizer_allowances(), product_allowances(), weights_only_allowances(),
                                       softmax_allowances(), elementwise_allowances(), rounded_constants()},
                                      findings_)
                              : patch(enclosure, {rounded_constants()}, findings_);
    const bool is_fused = is_quantized_ && fuse();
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
    for (const Rules rules : {gemm_fusions(), backward_propagation(), forward_propagation(), weight_quantization(),
                              limit_removals(), unsigned_conversions()}) {
      is_fused = patch(graph_, {rules}, findings_) || is_fused;
    }
    is_fused = patch(graph_, {group_fusions(), weights_only_fusions(), softmax_fusions()}, findings_) || is_fused;
    if (is_fused) graph_ = rewritten(graph_, fold_constants, {.drop_unused = true});
    return is_fused;
  }

  const Graph& written_;
  Graph graph_;
  Findings findings_;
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
