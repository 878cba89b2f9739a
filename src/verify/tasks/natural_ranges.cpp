#include "src/verify/tasks/natural_ranges.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <ranges>
#include <set>
#include <span>
#include <string_view>

#include <fmt/format.h>
#include <nir/lower.hpp>
#include <nir/ops/normalization.hpp>

#include "src/passes/inlining.hpp"
#include "src/verify/bounds/constraints.hpp"
#include "src/verify/lower/execution.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/reduce/subgraph.hpp"

namespace nir::verifier {
namespace {

/// The ranges of one value's elements, within a `Bounds`.
struct ValueRanges {
  std::string_view name;
  ValueId value;
  std::span<double> lower;
  std::span<double> upper;

  bool is_bounded() const {
    const auto is_finite = [](double end) { return std::isfinite(end); };
    return std::ranges::all_of(lower, is_finite) && std::ranges::all_of(upper, is_finite);
  }

  void narrow(double least, double most) const {
    for (double& end : lower) end = std::clamp(end, least, most);
    for (double& end : upper) end = std::clamp(end, least, most);
  }
};

ValueRanges ranges_in(Box& box, const Layer::Value& part, ValueId value) {
  return {.name = part.name,
          .value = value,
          .lower = std::span(box.lower).subspan(part.offset, part.size()),
          .upper = std::span(box.upper).subspan(part.offset, part.size())};
}

/// `flat` is the graph with its bodies inlined, whose names the network has.
std::vector<ValueRanges> ranges_of_values(const Graph& flat, const Network& network, Bounds& bounds) {
  std::vector<ValueRanges> found;
  for (const auto& [output, part] : std::views::zip(flat.outputs(), network.output_values())) {
    found.push_back(ranges_in(bounds.output, part, output.value));
  }
  if (bounds.layers.empty()) return found;
  // A name that two values share stands for neither.
  std::map<std::string_view, ValueId> by_name;
  for (std::uint32_t index = 0; index < flat.values().size(); ++index) {
    for (const std::string& name : flat.values()[index].names) {
      if (!by_name.emplace(name, ValueId{index}).second) by_name[name] = {};
    }
  }
  for (auto [layer, box] : std::views::zip(network.layers(), bounds.layers)) {
    for (const Layer::Value& part : layer.values) {
      const auto named = by_name.find(part.name);
      if (named != by_name.end() && named->second) found.push_back(ranges_in(box, part, named->second));
    }
  }
  return found;
}

/// Scores below this size have differences that are finite in their type.
double safe_score(ElementType type) {
  constexpr double largest_float16 = 65504;
  return (type == ElementType::float16 ? largest_float16 : double{std::numeric_limits<float>::max()}) / 4;
}

}  // namespace

bool stays_within(const Graph& graph, ValueId value, double limit, Arithmetic arithmetic, const Query& query,
                  const std::stop_token& stop) {
  const std::array outputs{Output{.name = "operand", .value = value}};
  const Network network = lower(subgraph(graph, graph.inputs(), outputs), {.arithmetic = arithmetic});
  const auto is_within = [&](double end) { return std::abs(end) < limit; };
  return std::ranges::any_of(std::array{BoundMethod::interval, BoundMethod::crown}, [&](BoundMethod method) {
    const Box range = compute_bounds(network, query, {.method = method, .threads = 1, .stop = stop}).output;
    return std::ranges::all_of(range.lower, is_within) && std::ranges::all_of(range.upper, is_within);
  });
}

void limit_softmaxes(const Graph& graph, const Network& network, const Query& query, const BoundsOptions& options,
                     Bounds& bounds) {
  const Graph flat = passes::inline_bodies(graph);
  const Arithmetic arithmetic = options.arithmetic == Arithmetic::real ? Arithmetic::real : Arithmetic::float32;
  // Each try bounds a part of the model anew, and what follows a failure seldom fares better.
  bool has_failed = false;
  std::set<std::uint32_t> finite_scores;
  for (const ValueRanges& ranges : ranges_of_values(flat, network, bounds)) {
    const Node& node = origin_of(flat, ranges.value);
    if (!node.op.is<op::Softmax>()) continue;
    const ElementType type = flat.type(ranges.value).element;
    const ValueId scores = node.inputs.front();
    if (!ranges.is_bounded() && !finite_scores.contains(scores.index)) {
      has_failed = has_failed || !flat.type(scores).extents() ||
                   !stays_within(flat, scores, safe_score(type), arithmetic, query, options.stop);
      if (has_failed) continue;
      finite_scores.insert(scores.index);
      bounds.reason += fmt::format("{}the scores of \"{}\" are finite, so that Softmax keeps its own range",
                                   bounds.reason.empty() ? "" : "; but ", ranges.name);
    }
    // A kernel may multiply by a rounded reciprocal.
    const double excess = lowering::softmax_error(ranges.lower.size()) + (4 * lowering::roundoff_of(type));
    ranges.narrow(0, bounds.arithmetic == Arithmetic::real ? 1 : 1 + excess);
  }
}

void drop_cases_beyond_softmax(Query& query, const Graph& graph, const Network& network, const std::stop_token& stop) {
  const auto ranges = [&](double lower, double upper) {
    return Box{.lower = std::vector(network.output_size(), lower), .upper = std::vector(network.output_size(), upper)};
  };
  const auto is_beyond = [&](const Box& outputs) {
    return [&](const Case& conjunction) {
      return std::ranges::any_of(conjunction, [&](std::uint32_t index) {
        return query.constraints[index].inputs.empty() && rules_out(query, {index}, {}, BoxView::of(outputs));
      });
    };
  };
  const Box unit = ranges(0, 1);
  if (std::ranges::none_of(query.regions | std::views::transform(&Region::cases) | std::views::join, is_beyond(unit))) {
    return;
  }
  Bounds bounds{.output = ranges(-infinity, infinity)};
  limit_softmaxes(graph, network, query, {.stop = stop}, bounds);
  for (Region& region : query.regions) std::erase_if(region.cases, is_beyond(bounds.output));
  std::erase_if(query.regions, [](const Region& region) { return region.cases.empty(); });
}

void limit_integers(const Graph& graph, const Network& network, Bounds& bounds) {
  const Graph flat = passes::inline_bodies(graph);
  for (const ValueRanges& ranges : ranges_of_values(flat, network, bounds)) {
    const ElementType type = flat.type(ranges.value).element;
    const bool is_boolean = type == ElementType::boolean;
    if (!is_boolean && !is_integer(type)) continue;
    const double count = is_boolean ? 2 : std::ldexp(1.0, bit_width(type));
    const double least = is_boolean || is_unsigned(type) ? 0 : -count / 2;
    const double most = least + count - 1;
    for (auto [lower, upper] : std::views::zip(ranges.lower, ranges.upper)) {
      // Over the reals a sum does not wrap round, so what is proved of it may lie outside its type.
      if (bounds.arithmetic == Arithmetic::real && (std::isfinite(lower) || std::isfinite(upper))) continue;
      lower = std::clamp(lower, least, most);
      upper = std::clamp(upper, least, most);
    }
  }
}

}  // namespace nir::verifier
