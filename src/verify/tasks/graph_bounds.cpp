#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <utility>

#include <nir/bounds.hpp>
#include <nir/lower.hpp>

#include "src/passes/inlining.hpp"
#include "src/passes/names.hpp"
#include "src/verify/attack/runnable.hpp"
#include "src/verify/bounds/ball.hpp"
#include "src/verify/bounds/conditioning.hpp"
#include "src/verify/bounds/domain.hpp"
#include "src/verify/lower/plan.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/reduce/quantized/point_runner.hpp"
#include "src/verify/tasks/bounds.hpp"
#include "src/verify/tasks/cross_check.hpp"
#include "src/verify/tasks/extremes.hpp"
#include "src/verify/tasks/natural_ranges.hpp"
#include "src/verify/tasks/prepared_model.hpp"
#include "src/verify/tasks/quantizer_overflow.hpp"
#include "src/verify/tasks/single_point.hpp"
#include "src/verify/tasks/undefined.hpp"
#include "src/verify/tasks/watched_network.hpp"

namespace nir::verifier {
namespace {

/// Widens the ranges of each named value by those that it has in another network, unless that has no such value.
void widen_by_name(const Network& network, Bounds& bounds, const Network& other, const Bounds& others) {
  std::map<std::string, std::pair<const Layer::Value*, const Box*>> by_name;
  for (const auto& [layer, box] : std::views::zip(other.layers(), others.layers)) {
    for (const Layer::Value& value : layer.values) by_name[value.name] = {&value, &box};
  }
  for (auto [layer, box] : std::views::zip(network.layers(), bounds.layers)) {
    for (const Layer::Value& value : layer.values) {
      const auto found = by_name.find(value.name);
      if (found == by_name.end() || found->second.first->shape != value.shape) continue;
      const auto [namesake, ranges] = found->second;
      for (std::size_t i = 0; i < value.size(); ++i) {
        box.lower[value.offset + i] = std::min(box.lower[value.offset + i], ranges->lower[namesake->offset + i]);
        box.upper[value.offset + i] = std::max(box.upper[value.offset + i], ranges->upper[namesake->offset + i]);
      }
    }
  }
}

class GraphBounder {
 public:
  GraphBounder(const Graph& graph, const Network& network, const Query& query, const BoundsOptions& options)
      : graph_(graph),
        network_(network),
        query_(query),
        is_exact_(options.method == BoundMethod::exact),
        deadline_({.timeout = options.timeout, .stop = options.stop}),
        options_(until(deadline_, options)),
        point_(single_point(graph, query)) {}

  Bounds run() && {
    result_.runtimes = runtimes_to_cover(graph_, options_.runtime);
    result_.arithmetic = network_.arithmetic();
    result_.output = nothing(network_.output_size());
    for (const Layer& layer : network_.layers()) {
      if (options_.all_layers) result_.layers.push_back(nothing(layer.size));
    }
    bool has_written = false;
    bool has_reference_bounds = false;
    for (const Runtime runtime : result_.runtimes) {
      const runtime::Execution execution = runtime::execution_of(graph_, runtime);
      if (const std::optional<Diagnostic> unknown =
              execution.unknown.empty() ? find_quantizer_overflow(execution.graph, query_, options_.stop)
                                        : execution.unknown.front()) {
        result_.reason = to_string(*unknown);
        forget(result_.output);
        std::ranges::for_each(result_.layers, forget);
        return std::move(result_);
      }
      if ((execution.is_as_written && has_written) || (execution.within_reference && has_reference_bounds)) continue;
      has_written = has_written || execution.is_as_written;
      has_reference_bounds = has_reference_bounds || (runtime == Runtime::reference && !point_);
      const bool is_exact = options_.runtime && !execution.is_guess;
      add(is_exact ? execution.graph : execution.enclosure.value_or(execution.graph), execution.is_as_written);
    }
    for (Box& box : result_.layers) {
      for (auto [lower, upper] : std::views::zip(box.lower, box.upper)) {
        if (lower > upper) std::swap(lower, upper);  // No runtime has this value.
      }
    }
    limit_softmaxes(graph_, network_, query_, options_, result_);
    return std::move(result_);
  }

 private:
  static Box nothing(std::size_t size) {
    return {.lower = std::vector(size, infinity), .upper = std::vector(size, -infinity)};
  }

  CheckedBounds checked_bounds(const Graph& graph, const Network& network) const {
    if (options_.arithmetic) return {.bounds = compute_bounds(network, query_, options_)};
    CheckedBounds found = compute_checked_bounds(network, query_, options_);
    if (found.lost_precision || network.arithmetic() != Arithmetic::real || !runs_nodes(network)) return found;
    // The same bounds once more, for the runs that they rest on.
    const WatchedNetwork watched(graph, {.name_every_value = options_.all_layers});
    compute_bounds(watched.network(), query_, options_);
    found.lost_precision = watched.lost_precision(typical_sizes(query_, network, samples_of_sizes));
    return found;
  }

  /// The values are those of the first runtime. Where another will need bounds of its own, it keeps time for them.
  void close_in(const Graph& graph, const Network& network, Bounds& bounds) {
    BoundsOptions own = options_;
    own.timeout = deadline_.rest().timeout;
    if (own.timeout && network.arithmetic() == Arithmetic::quantized) {
      *own.timeout /= static_cast<double>(result_.runtimes.size() + 1);
    }
    close_in_on_extremes(network, runnable(graph, network), query_, own, bounds);
    if (!result_.least.empty()) return;
    result_.least = std::move(bounds.least);
    result_.greatest = std::move(bounds.greatest);
  }

  void add(const Graph& graph, bool is_as_written) {
    const bool is_quantized = network_.arithmetic() == Arithmetic::quantized;
    std::optional<Box> at_point;
    if (point_ && is_quantized && options_.arithmetic != Arithmetic::float32) {
      at_point = PointRunner(passes::inline_bodies(graph)).hull(*point_);
    }
    if (at_point && at_point->lower == at_point->upper && !options_.all_layers && !is_exact_) {
      widen(result_.output, *at_point);
      return;
    }
    const bool in_float32 = options_.arithmetic == Arithmetic::float32;
    const auto lowered = [&](Arithmetic arithmetic) {
      return lower(graph, {.name_every_value = options_.all_layers, .arithmetic = arithmetic});
    };
    Network network =
        is_as_written && !in_float32 ? network_ : lowered(in_float32 ? Arithmetic::float32 : network_.arithmetic());
    cross_check(graph, network, query_, options_.stop);
    auto [bounds, lost] = checked_bounds(graph, network);
    if (lost) {
      result_.reason = to_string(*lost) + ", so the ranges allow for the worst rounding";
      network = lowered(Arithmetic::float32);
      bounds = compute_bounds(network, query_, options_);
    }
    if (network.arithmetic() == Arithmetic::float32) {
      const std::vector<Diagnostic> unbounded = lowering::make_plan(graph, Arithmetic::float32).opaque_nodes;
      if (!unbounded.empty() && !lost) result_.reason = to_string(unbounded.front());
    }
    if (is_exact_) close_in(graph, network, bounds);
    if (const std::optional<Diagnostic> node = distrusted_node(graph, network)) bounds.reason = to_string(*node);
    if (result_.reason.empty()) result_.reason = bounds.reason;
    result_.arithmetic = std::max(result_.arithmetic, network.arithmetic());
    for (std::size_t i = 0; at_point && i < at_point->lower.size(); ++i) {
      bounds.output.lower[i] = std::max(bounds.output.lower[i], at_point->lower[i]);
      bounds.output.upper[i] = std::min(bounds.output.upper[i], at_point->upper[i]);
    }
    widen(result_.output, bounds.output);
    if (network.layers().data() != network_.layers().data()) {
      widen_by_name(network_, result_, network, bounds);
      return;
    }
    for (auto [kept, box] : std::views::zip(result_.layers, bounds.layers)) widen(kept, box);
  }

  const Graph& graph_;
  const Network& network_;
  const Query& query_;
  bool is_exact_;
  Deadline deadline_;
  BoundsOptions options_;
  std::optional<std::vector<double>> point_;
  Bounds result_;
};

}  // namespace
}  // namespace nir::verifier

namespace nir {

Bounds compute_bounds(const Graph& graph, const Network& network, const Query& query, const BoundsOptions& options) {
  const Query nonempty = verifier::without_empty_regions(query);
  passes::require_same_order({.inputs = nonempty.inputs}, graph);
  Bounds bounds = verifier::GraphBounder(graph, network, nonempty, options).run();
  if (options.arithmetic != Arithmetic::real) verifier::forget_what_runs_to_nan(graph, network, nonempty, bounds);
  verifier::limit_integers(graph, network, bounds);
  return bounds;
}

}  // namespace nir
