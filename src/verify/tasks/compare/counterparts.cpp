#include "src/verify/tasks/compare/counterparts.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <ranges>
#include <span>
#include <string>
#include <string_view>

#include "nir/rules/signature.hpp"
#include "src/passes/same_layout.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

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
Decoding fitted(const std::vector<double>& codes, const std::vector<double>& reals, const Decoding& real) {
  const double code_mean = mean_of(codes);
  const double real_mean = mean_of(reals);
  double mixed = 0;
  double squares = 0;
  for (const auto [code, value] : std::views::zip(codes, reals)) {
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

Match match(const InnerValue& first, const InnerValue& second, ChannelMove move) {
  Match found{.pair = {.first_decoding = first.decoding.value_or(Decoding()),
                       .second_decoding = second.decoding.value_or(Decoding()),
                       .move = move}};
  Decoding& left = found.pair.first_decoding;
  Decoding& right = found.pair.second_decoding;
  if (first.decoding && !second.decoding) right = fitted(second.sketch(move), first.sketch(), left);
  if (!first.decoding && second.decoding) left = fitted(first.sketch(), second.sketch(move), right);
  const double mean = mean_of(first.sketch());
  double squares = 0;
  double variation = 0;
  for (const auto [one, other] : std::views::zip(first.sketch(), second.sketch(move))) {
    squares += std::pow(((left.factor * one) + left.offset) - ((right.factor * other) + right.offset), 2);
    variation += std::pow(left.factor * (one - mean), 2);
  }
  found.misfit = squares == 0 ? 0 : squares / variation;
  const bool is_fitted = first.decoding.has_value() != second.decoding.has_value();
  const bool fits_anything =
      is_fitted && (first.sketch().size() < tuning::compare::least_fitted || left.factor * right.factor == 0);
  if (std::isnan(found.misfit) || fits_anything) found.misfit = HUGE_VAL;
  return found;
}

/// In the layout that fits best.
Match match(const InnerValue& first, const InnerValue& second) {
  Match best = match(first, second, ChannelMove::none);
  for (const ChannelMove move : {ChannelMove::to_last, ChannelMove::to_first}) {
    if (second.extents.size() < 3 || moved(second.extents, move) != first.extents) continue;
    const Match found = match(first, second, move);
    const bool fits_only_so = !same_layout(first.extents, second.extents) && best.pair.move == ChannelMove::none;
    if (found.misfit < best.misfit || fits_only_so) best = found;
  }
  return best;
}

using Positions = std::vector<std::size_t>;

/// A value that has departed far no longer resembles its counterpart. They are known by what they are computed from.
void pair_successors(const Graph& first, const std::vector<InnerValue>& first_values, const Graph& second,
                     const std::vector<InnerValue>& second_values, std::vector<Counterparts>& pairs) {
  std::map<ValueId, ValueId> partners;
  for (const auto [one, other] : std::views::zip(first.inputs(), second.inputs())) partners[one] = other;
  std::vector<bool> is_taken(second_values.size());
  for (const Counterparts& pair : pairs) {
    partners[first_values[pair.first].id] = second_values[pair.second].id;
    is_taken[pair.second] = true;
  }
  std::map<std::pair<ValueId, std::string_view>, Positions> readers;
  for (std::size_t j = 0; j < second_values.size(); ++j) {
    const Node& node = second.producer(second_values[j].id);
    if (!is_taken[j] && !node.inputs.empty()) readers[{node.inputs.front(), node.op.name()}].push_back(j);
  }
  for (std::size_t i = 0; i < first_values.size(); ++i) {
    const InnerValue& one = first_values[i];
    const Node& node = first.producer(one.id);
    if (partners.contains(one.id) || node.inputs.empty() || !partners.contains(node.inputs.front())) continue;
    Positions& alike = readers[{partners[node.inputs.front()], node.op.name()}];
    if (alike.size() != 1) continue;
    const InnerValue& other = second_values[alike.front()];
    if (!one.decoding || !other.decoding || one.extents != other.extents || one.size == 0) continue;
    pairs.push_back(
        {.first = i, .second = alike.front(), .first_decoding = *one.decoding, .second_decoding = *other.decoding});
    partners[one.id] = other.id;
    alike.clear();
  }
}

std::map<std::size_t, Positions> by_size(const std::vector<InnerValue>& values) {
  std::map<std::size_t, Positions> groups;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].size > 0) groups[values[i].size].push_back(i);
  }
  return groups;
}

/// Those that are about as deep in their model as a value is in its own. Trying all would take quadratic time.
Positions at_like_depth(const Positions& others, std::size_t rank, std::size_t count) {
  const std::size_t width = std::min(others.size(), tuning::compare::most_candidates);
  const std::size_t middle = rank * others.size() / count;
  const std::size_t start = std::min(middle - std::min(middle, width / 2), others.size() - width);
  return {std::from_range, std::span(others).subspan(start, width)};
}

}  // namespace

void InnerValue::add_sample(const Tensor& tensor) {
  const std::vector<double> elements = tensor.to_reals();
  size = elements.size();
  extents = tensor.extents();
  // A prime stride meets all channels and positions, whatever the layout.
  for (std::size_t count = 0; count < std::min(size, tuning::compare::sketched_elements); ++count) {
    const auto position = static_cast<std::int64_t>(count * 1'000'003 % size);
    for (const auto [sketch, move] : std::views::zip(sketches, channel_moves)) {
      sketch.push_back(elements[position_before(position, extents, move)]);
    }
  }
}

std::vector<InnerValue> inner_values(const Graph& graph) {
  std::vector<bool> varies(graph.values().size());
  for (const ValueId input : graph.inputs()) varies[input.index] = true;
  std::vector<bool> is_output(graph.values().size());
  for (const Output& output : graph.outputs()) is_output[output.value.index] = true;
  std::vector<InnerValue> values;
  for (const Node& node : graph.nodes()) {
    if (std::ranges::none_of(node.uses(), [&](ValueId used) { return varies[used.index]; })) continue;
    for (const ValueId result : node.outputs) {
      varies[result.index] = true;
      const Type& type = graph.type(result);
      if (!type.is_tensor() || graph[result].names.empty() || is_output[result.index]) continue;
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
  std::map<std::string, std::size_t> by_name;
  for (std::size_t j = 0; j < second_values.size(); ++j) by_name.emplace(second.name(second_values[j].id), j);
  std::map<std::size_t, Positions> others = by_size(second_values);
  std::vector<Match> matches;
  const auto consider = [&](std::size_t i, std::size_t j, bool namesakes) {
    const InnerValue& one = first_values[i];
    const InnerValue& other = second_values[j];
    if (one.size != other.size || one.sketch().size() != other.sketch().size()) return;
    Match found = match(one, other);
    found.pair.first = i;
    found.pair.second = j;
    // A name wins ties, but is no proof: a quantizer that absorbs a Relu leaves the Relu's name on the value before it.
    if (namesakes) found.misfit = (found.misfit / 2) - std::numeric_limits<double>::min();
    if (namesakes || found.misfit < tuning::compare::largest_misfit) matches.push_back(found);
  };
  for (const auto& [size, own] : by_size(first_values)) {
    for (std::size_t rank = 0; rank < own.size() && !stop.stop_requested(); ++rank) {
      const std::size_t i = own[rank];
      for (const std::size_t j : at_like_depth(others[size], rank, own.size())) consider(i, j, false);
      const auto namesake = by_name.find(first.name(first_values[i].id));
      if (namesake != by_name.end()) consider(i, namesake->second, true);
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
  pair_successors(first, first_values, second, second_values, pairs);
  std::ranges::sort(pairs, {}, &Counterparts::first);
  return pairs;
}

}  // namespace nir::verifier
