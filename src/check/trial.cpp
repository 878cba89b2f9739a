#include "src/check/trial.hpp"

#include <algorithm>
#include <span>
#include <string>

#include <fmt/format.h>
#include <nir/evaluator.hpp>
#include <nir/random_inputs.hpp>

#include "src/check/non_finite.hpp"

namespace nir::checking {
namespace {

bool is_finite(const Data& data) {
  if (data.is_sequence()) return std::ranges::all_of(data.sequence(), is_finite);
  return !data.is_tensor() || !find_non_finite(data.tensor()).any();
}

// An infinity may be a mask that does no harm, so the first NaN after it is named too.
struct Watch {
  std::string occasion;
  std::vector<Diagnostic> findings;
  bool has_seen_nan = false;

  void observe(const Graph& graph, const Node& node, std::span<const Data> results) {
    for (const Data& result : results) {
      if (has_seen_nan || !result.is_tensor()) continue;
      const NonFinite found = find_non_finite(result.tensor());
      has_seen_nan = found.nans > 0;
      if (!has_seen_nan && (found.infinities == 0 || !findings.empty())) continue;
      findings.emplace_back(
          Severity::warning, "non-finite-result", graph.label(node), std::string(node.op.name()),
          fmt::format("{}, it is the first to yield {}", occasion, to_string(found, result.tensor())));
    }
  }

  void conclude(std::span<const Data> outputs) {
    if (std::ranges::all_of(outputs, is_finite)) {
      for (Diagnostic& finding : findings) {
        finding.severity = Severity::note;
        finding.message += "; the outputs are finite";
      }
    } else if (findings.empty()) {
      findings.push_back({.severity = Severity::warning,
                          .code = "non-finite-result",
                          .message = "an output holds NaN or infinity that comes from constants alone"});
    }
  }
};

bool has_open_sizes(const Graph& graph) {
  return std::ranges::any_of(
      graph.inputs(), [&](ValueId input) { return graph.type(input).is_tensor() && !graph.type(input).extents(); });
}

}  // namespace

std::vector<Diagnostic> try_random_inputs(const Graph& graph, const CheckOptions& options) {
  Watch watch{.occasion = fmt::format("on random inputs (seed {})", options.seed)};
  try {
    Evaluator evaluator(graph, {.seed = options.seed,
                                .threads = options.threads,
                                .stop = options.stop,
                                .observe = [&](const Graph& owner, const Node& node, std::span<const Data> results) {
                                  watch.observe(owner, node, results);
                                }});
    watch.conclude(evaluator.run(random_inputs(graph, options.seed)));
  } catch (const Error& error) {
    const std::string_view hint = has_open_sizes(graph) ? "; open sizes were 1, unless --dim or --shape gave them" : "";
    for (const Diagnostic& cause : error.diagnostics()) {
      watch.findings.emplace_back(Severity::warning, "run-failed", cause.node, cause.op,
                                  fmt::format("{}: {}{}", watch.occasion, cause.message, hint));
    }
  }
  return watch.findings;
}

}  // namespace nir::checking
