#include "src/verify/compare/counterparts.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <string_view>

#include "nir/rules/signature.hpp"

namespace nir::verifier {
namespace {

constexpr std::size_t sketched_elements = 128;
constexpr double largest_misfit = 0.25;  // The share of its variation that a counterpart may leave unexplained.

/// ONNX's quantized operators name the scale of their result, and its zero point comes next.
std::optional<Decoding> stated_decoding(const Graph& graph, const Node& node) {
  const Signature signature = Signature::parse(node.op.schema());
  const auto scalar = [&](std::size_t position) -> std::optional<double> {
    if (position >= node.inputs.size() || !node.inputs[position]) return 0;
    const std::optional<Tensor>& tensor = graph[node.inputs[position]].constant;
    return tensor && tensor->size() == 1 ? std::optional(tensor->to_reals().front()) : std::nullopt;
  };
  for (std::size_t position = 0; position < signature.inputs.size(); ++position) {
    const std::string_view name = signature.inputs[position].name;
    if (name != "y_scale" && name != "Y_scale" && name != "C_scale") continue;
    const std::optional<double> scale = scalar(position);
    const std::optional<double> zero_point = scalar(position + 1);
    if (scale && zero_point) return Decoding{.factor = *scale, .offset = -*scale * *zero_point};
  }
  return {};
}

double mean_of(const std::vector<double>& values) {
  return std::ranges::fold_left(values, 0.0, std::plus()) / static_cast<double>(values.size());
}

/// By least squares. Scales are positive.
Decoding fitted(const InnerValue& codes, const InnerValue& reals) {
  const Decoding real = reals.decoding.value_or(Decoding());
  const double code_mean = mean_of(codes.sketch);
  const double real_mean = mean_of(reals.sketch);
  double mixed = 0;
  double squares = 0;
  for (const auto [code, value] : std::views::zip(codes.sketch, reals.sketch)) {
    mixed += (code - code_mean) * (value - real_mean);
    squares += (code - code_mean) * (code - code_mean);
  }
  const double factor = mixed > 0 ? mixed / squares : 0;
  return {.factor = real.factor * factor, .offset = (real.factor * (real_mean - (factor * code_mean))) + real.offset};
}

struct Match {
  Counterparts pair;
  double misfit = 0;
};

Match match(const InnerValue& first, const InnerValue& second) {
  Match found{.pair = {.first_decoding = first.decoding.value_or(Decoding()),
                       .second_decoding = second.decoding.value_or(Decoding())}};
  Decoding& left = found.pair.first_decoding;
  Decoding& right = found.pair.second_decoding;
  if (first.decoding && !second.decoding) right = fitted(second, first);
  if (!first.decoding && second.decoding) left = fitted(first, second);
  const double mean = mean_of(first.sketch);
  double squares = 0;
  double variation = 0;
  for (const auto [one, other] : std::views::zip(first.sketch, second.sketch)) {
    squares += std::pow(((left.factor * one) + left.offset) - ((right.factor * other) + right.offset), 2);
    variation += std::pow(left.factor * (one - mean), 2);
  }
  found.misfit = squares == 0 ? 0 : squares / variation;
  if (std::isnan(found.misfit)) found.misfit = HUGE_VAL;
  return found;
}

}  // namespace

void InnerValue::add_sample(const Tensor& tensor) {
  const std::vector<double> elements = tensor.to_reals();
  size = elements.size();
  // A prime stride meets all channels and positions, whatever the layout.
  for (std::size_t count = 0; count < std::min(size, sketched_elements); ++count) {
    sketch.push_back(elements[count * 1'000'003 % size]);
  }
}

std::vector<InnerValue> inner_values(const Graph& graph) {
  std::vector<bool> varies(graph.values().size());
  for (const ValueId input : graph.inputs()) varies[input.index] = true;
  const std::vector<ValueId> outputs = graph.output_values();
  std::vector<InnerValue> values;
  for (const Node& node : graph.nodes()) {
    if (std::ranges::none_of(node.uses(), [&](ValueId used) { return varies[used.index]; })) continue;
    for (const ValueId result : node.outputs) {
      varies[result.index] = true;
      const Type& type = graph.type(result);
      if (!type.is_tensor() || graph[result].names.empty() || std::ranges::contains(outputs, result)) continue;
      if (is_float(type.element) && bit_width(type.element) >= 16) {
        values.push_back({.id = result, .decoding = Decoding()});
      } else if (is_integer(type.element) && bit_width(type.element) <= 16) {
        values.push_back({.id = result, .decoding = stated_decoding(graph, node)});
      }
    }
  }
  return values;
}

std::vector<Counterparts> find_counterparts(const Graph& first, const std::vector<InnerValue>& first_values,
                                            const Graph& second, const std::vector<InnerValue>& second_values,
                                            const std::stop_token& stop) {
  std::vector<Match> matches;
  for (const auto& [i, one] : std::views::enumerate(first_values)) {
    for (const auto& [j, other] : std::views::enumerate(second_values)) {
      if (stop.stop_requested()) break;
      if (one.size == 0 || one.size != other.size || one.sketch.size() != other.sketch.size()) continue;
      Match found = match(one, other);
      found.pair.first = static_cast<std::size_t>(i);
      found.pair.second = static_cast<std::size_t>(j);
      // A name is no proof: a quantizer that absorbs a Relu leaves the Relu's name on the value before it.
      const bool namesakes = first.name(one.id) == second.name(other.id);
      if (namesakes) found.misfit = (found.misfit / 2) - 1e-30;
      if (namesakes || found.misfit < largest_misfit) matches.push_back(found);
    }
  }
  std::ranges::stable_sort(matches, {}, &Match::misfit);
  std::vector<bool> first_taken(first_values.size());
  std::vector<bool> second_taken(second_values.size());
  std::vector<Counterparts> pairs;
  for (const auto& [pair, misfit] : matches) {
    if (first_taken[pair.first] || second_taken[pair.second]) continue;
    first_taken[pair.first] = second_taken[pair.second] = true;
    pairs.push_back(pair);
  }
  std::ranges::sort(pairs, {}, &Counterparts::first);
  return pairs;
}

}  // namespace nir::verifier
