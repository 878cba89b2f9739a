#include "src/verify/tasks/undefined.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <variant>
#include <vector>

#include <fmt/format.h>

#include "src/verify/attack/runnable.hpp"
#include "src/verify/bounds/domain.hpp"
#include "src/verify/bounds/relaxation.hpp"
#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

bool is_opaque(const Layer& layer) { return std::holds_alternative<layer::Opaque>(layer.operation); }

bool may_fail(const Layer& layer) {
  const auto* activation = std::get_if<layer::Activation>(&layer.operation);
  return is_opaque(layer) || (activation != nullptr && rule_of(activation->curve).is_defined != nullptr);
}

bool is_defined(const FusedLayer& fused_layer, const Box& z) {
  return std::ranges::all_of(std::views::iota(0UZ, fused_layer.size), [&](std::size_t neuron) {
    const Interval range = range_of(fused_layer, neuron, z);
    return fused_layer.kind == LayerKind::opaque ? std::isfinite(range.upper - range.lower)
                                                 : fused_layer.curve_of(neuron).is_defined(range);
  });
}

std::string why_undefined(const Network& network, LayerId id) {
  const auto* activation = std::get_if<layer::Activation>(&network[id].operation);
  if (activation == nullptr) return "nothing is proved beyond the nodes that cannot be bounded";
  const auto later = network.layers().subspan(id);
  const auto named = std::ranges::find_if(later, [](const Layer& layer) { return !layer.values.empty(); });
  return fmt::format(
      "nothing is proved from {} on: the operand of its {} may leave that function's domain, and give NaN",
      named == later.end() ? "a value" : fmt::format("\"{}\"", named->values.front().name),
      rule_of(activation->curve).name);
}

}  // namespace

bool keeps_all_that_may_fail(const Network& network, const FusedNetwork& fused) {
  return std::ranges::none_of(std::views::iota(0UZ, network.layers().size()),
                              [&](LayerId id) { return may_fail(network[id]) && fused.layer_of[id] == 0; });
}

void forget(Box& box) {
  std::ranges::fill(box.lower, -infinity);
  std::ranges::fill(box.upper, infinity);
}

void forget_what_may_be_undefined(const Network& network, const FusedNetwork& fused, const Box& z, Bounds& bounds) {
  for (LayerId id = 0; id < network.layers().size(); ++id) {
    if (!may_fail(network[id]) || is_defined(fused.layers[fused.layer_of[id]], z)) continue;
    std::ranges::for_each(bounds.layers | std::views::drop(id), forget);
    if (id > network.output()) return;
    forget(bounds.output);
    bounds.reason = why_undefined(network, id);
    return;
  }
}

void forget_what_runs_to_nan(const Graph& graph, const Network& network, const Query& query, Bounds& bounds) {
  const auto claims_nothing = [](double lower, double upper) { return lower == -infinity && upper == infinity; };
  if (query.regions.empty() || std::ranges::equal(bounds.output.lower, bounds.output.upper, claims_nothing)) return;
  Box box;
  enclose(query.regions.front(), box);
  const std::vector<double> outputs = runnable(graph, network).run(centre_of(box));
  if (std::ranges::none_of(outputs, [](double output) { return std::isnan(output); })) return;
  forget(bounds.output);
  std::ranges::for_each(bounds.layers | std::views::drop(1), forget);
  bounds.reason = "nothing is proved: as the model runs, an output is NaN in the middle of the region";
}

}  // namespace nir::verifier
