#include "src/verify/reduce/quantized/input_codes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include <nir/ops/activation.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/fixed_point.hpp>
#include <nir/ops/movement.hpp>
#include <nir/ops/quantized.hpp>
#include <nir/ops/shape.hpp>

#include "src/passes/survey.hpp"
#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

/// The runs of constrained inputs have to be found one by one, which for more would take seconds.
constexpr double most_runs = 0x1p18;

std::int64_t size_of(const Graph& graph, ValueId value) { return graph.type(value).size().number().value_or(-1); }

/// For each value, the nodes that read its elements, with a null for each output that it is.
std::vector<std::vector<const Node*>> readers_of(const Graph& graph) {
  std::vector<std::vector<const Node*>> readers(graph.values().size());
  for (const Output& output : graph.outputs()) readers[output.value.index].push_back(nullptr);
  const std::vector<bool> needed = graph.needed_for(graph.output_values());
  for (const auto& [node, is_needed] : std::views::zip(graph.nodes(), needed)) {
    if (!is_needed || node.op.is<op::Shape>() || node.op.is<op::Size>()) continue;
    for (const ValueId used : node.uses()) readers[used.index].push_back(&node);
  }
  return readers;
}

/// Whether an operand is a constant that cannot make a NaN of a number that has overflowed.
bool is_safe_constant(const Graph& graph, ValueId operand, bool is_factor) {
  const std::optional<Tensor>& constant = graph[operand].constant;
  return constant && std::ranges::all_of(constant->to_reals(), [&](double value) {
           return std::isfinite(value) && (!is_factor || value != 0);
         });
}

bool is_quantizer(const Graph& graph, const Node& node, ValueId operand) {
  return (node.op.is<op::QuantizeLinear>() || node.op.is<op::Quantize>()) && node.inputs[0] == operand &&
         is_integer(graph.type(node.outputs[0]).element) && is_safe_constant(graph, node.inputs[1], true) &&
         (node.inputs.size() < 3 || is_safe_constant(graph, node.inputs[2], false));
}

/// Whether each element of the result is a monotone function of one of the operand's, rounding included.
bool is_monotone(const Graph& graph, const Node& node, ValueId operand) {
  if (node.outputs.size() != 1 || size_of(graph, node.outputs[0]) != size_of(graph, operand)) return false;
  const bool first = node.inputs[0] == operand;
  const bool scales = node.op.is<op::Mul>() || (node.op.is<op::Div>() && first);
  if (scales || node.op.is<op::Add>() || node.op.is<op::Sub>() || (node.op.is<op::Clip>() && first)) {
    return std::ranges::all_of(node.inputs, [&](ValueId other) {
      return !other || other == operand || is_safe_constant(graph, other, scales);
    });
  }
  return first && (passes::only_reshapes(node.op) || node.op.is<op::Transpose>() || node.op.is<op::Relu>());
}

/// An input's codes, and for each code which of the input's elements it is made from.
struct Path {
  ValueId codes;
  std::vector<std::int64_t> origins;
};

std::optional<Path> follow(const Graph& graph, std::span<const std::vector<const Node*>> readers, ValueId value) {
  if (graph.type(value).element != ElementType::float32) return {};
  std::vector<std::int64_t> origins(std::from_range, std::views::iota(std::int64_t{0}, size_of(graph, value)));
  while (readers[value.index].size() == 1 && readers[value.index].front() != nullptr) {
    const Node& node = *readers[value.index].front();
    if (!node.bodies.empty()) return {};
    if (is_quantizer(graph, node, value)) return Path{.codes = node.outputs[0], .origins = std::move(origins)};
    if (!is_monotone(graph, node, value)) return {};
    if (node.op.is<op::Transpose>()) {
      const std::array operands{std::optional(Tensor::of(*graph.type(value).extents(), origins))};
      origins = evaluate(node.op, operands).front().to_integers();
    }
    value = node.outputs[0];
  }
  return {};
}

/// For each input, the greatest value up to `box.upper` that has the codes of `box.lower`. They are monotone, so this
/// is a bisection, of all inputs at once.
std::vector<double> ends_of_first_runs(Box box, std::span<InputCodes* const> models) {
  const Grid floats(ElementType::float32);
  std::vector<std::vector<double>> wanted;
  for (InputCodes* model : models) wanted.push_back(model->encode(box.lower));
  for (std::vector<double> point = box.upper; box.lower != box.upper;) {
    std::vector same(point.size(), true);
    for (const auto& [model, codes] : std::views::zip(models, wanted)) {
      const std::vector<double> reached = model->encode(point);
      for (std::size_t i = 0; i < point.size(); ++i) {
        same[i] = same[i] && reached[model->code_index_of(i)] == codes[model->code_index_of(i)];
      }
    }
    for (std::size_t i = 0; i < point.size(); ++i) {
      if (box.lower[i] == box.upper[i]) continue;
      if (same[i]) {
        box.lower[i] = point[i];
      } else {
        box.upper[i] = floats.at_or_below(std::nextafter(point[i], -infinity));
      }
      point[i] = floats.at_or_above(std::midpoint(box.lower[i], box.upper[i]));
    }
  }
  return std::move(box.lower);
}

}  // namespace

InputCodes::InputCodes(const Graph& graph, std::span<const std::size_t> constrained) : graph_(graph) {
  const auto readers = readers_of(graph);
  for (const ValueId input : graph.inputs()) {
    const std::size_t first = code_indices_.size();
    const std::size_t end = first + size_of(graph, input);
    const bool is_constrained =
        std::ranges::any_of(constrained, [&](std::size_t index) { return index >= first && index < end; });
    std::optional<Path> path = follow(graph, readers, input);
    if (path && is_constrained && std::ldexp(end - first, bit_width(graph.type(path->codes).element)) > most_runs) {
      path.reset();
    }
    values_.push_back(path ? path->codes : input);
    quantized_.resize(end, path.has_value());
    code_indices_.append_range(std::views::iota(first, end));
    for (std::size_t code = 0; path && code < end - first; ++code) {
      code_indices_[first + path->origins[code]] = first + code;
    }
  }
}

std::vector<double> InputCodes::encode(std::span<const double> inputs) {
  if (values_.empty()) return {};
  if (!front_) front_.emplace(graph_, EvaluatorOptions{.results = values_, .threads = 1});
  return flatten(front_->run(to_tensors(graph_, inputs)));
}

Box InputCodes::encode(const Box& inputs) {
  Box codes{.lower = encode(inputs.lower), .upper = encode(inputs.upper)};
  for (auto [lower, upper] : std::views::zip(codes.lower, codes.upper)) {
    if (lower > upper) std::swap(lower, upper);
  }
  return codes;
}

// A bisection of all inputs at once. Its first guess is right unless something saturates.
std::optional<std::vector<double>> InputCodes::decode(std::span<const double> codes, Box inputs) {
  const Grid floats(ElementType::float32);
  const std::vector<double> at_lower = encode(inputs.lower);
  const std::vector<double> at_upper = encode(inputs.upper);
  std::vector<double> point(codes.size());
  for (std::size_t i = 0; i < point.size(); ++i) {
    const std::size_t place = code_indices_[i];
    const double steps = at_upper[place] - at_lower[place];
    const double share = steps == 0 ? 0.5 : std::clamp((codes[place] - at_lower[place]) / steps, 0.0, 1.0);
    point[i] = quantized_[i] ? floats.nearest(std::lerp(inputs.lower[i], inputs.upper[i], share)) : codes[place];
  }
  for (bool found = false; !found;) {
    found = true;
    const std::vector<double> reached = encode(point);
    for (std::size_t i = 0; i < point.size(); ++i) {
      const std::size_t place = code_indices_[i];
      if (!quantized_[i] || reached[place] == codes[place]) continue;
      found = false;
      const bool too_low = (reached[place] < codes[place]) == (at_lower[place] <= at_upper[place]);
      (too_low ? inputs.lower : inputs.upper)[i] = point[i];
      point[i] = floats.nearest(std::midpoint(inputs.lower[i], inputs.upper[i]));
      if (point[i] == inputs.lower[i] || point[i] == inputs.upper[i]) return {};
    }
  }
  return point;
}

std::optional<std::vector<std::vector<Grid::Run>>> code_runs(Box box, std::span<InputCodes* const> models,
                                                             const std::stop_token& stop) {
  const Grid floats(ElementType::float32);
  std::vector<std::vector<Grid::Run>> all(box.lower.size());
  for (bool more = true; more;) {
    if (stop.stop_requested()) return {};
    more = false;
    const std::vector<double> ends = ends_of_first_runs(box, models);
    for (auto [runs, first, last, end] : std::views::zip(all, box.lower, box.upper, ends)) {
      if (runs.empty() || runs.back().last < last) runs.push_back({.first = first, .last = end});
      first = end < last ? floats.at_or_above(std::nextafter(end, infinity)) : last;
      more = more || end < last;
    }
  }
  return all;
}

}  // namespace nir::verifier
