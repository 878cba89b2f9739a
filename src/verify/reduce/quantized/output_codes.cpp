#include "src/verify/reduce/quantized/output_codes.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/ops/enclosure.hpp>
#include <nir/ops/quantized.hpp>

#include "src/verify/bounds/grid.hpp"
#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/reduce/subgraph.hpp"

namespace nir::verifier {
namespace {

/// A float32 tensor that rises strictly with its codes.
struct Dequantized {
  ValueId codes;
  ElementType type = ElementType::unknown;
  float scale = 1;
  float zero_point = 0;
  double noise = 0;  ///< How far a kernel may be from these values.

  Number at(double code) const { return Number(scale * (static_cast<float>(code) - zero_point)); }
};

std::optional<Dequantized> dequantized(const Graph& graph, ValueId value) {
  if (graph.type(value).element != ElementType::float32) return {};
  const Node& node = origin_of(graph, value);
  if (node.op.is<op::Enclosed>()) return dequantized(graph, node.inputs[1]);
  if (node.op.is<op::Noise>()) {
    const std::optional<Tensor>& radius = graph[node.inputs[1]].constant;
    std::optional<Dequantized> found = dequantized(graph, node.inputs[0]);
    if (!found || !radius || radius->size() != 1) return {};
    found->noise += std::abs(radius->to_reals().front());
    return found;
  }
  if (!node.op.is<op::DequantizeLinear>()) return {};
  const auto number = [&](std::size_t operand) {
    if (operand >= node.inputs.size()) return 0.0F;
    const std::optional<Tensor>& constant = graph[node.inputs[operand]].constant;
    return constant && constant->size() == 1 ? static_cast<float>(constant->to_reals().front()) : std::nanf("");
  };
  const Dequantized found{
      .codes = node.inputs[0], .type = graph.type(node.inputs[0]).element, .scale = number(1), .zero_point = number(2)};
  const bool rises = found.scale > 0x1p-100F && found.scale < 0x1p100F && std::isfinite(found.zero_point);
  return rises && is_integer(found.type) && bit_width(found.type) <= 16 ? std::optional(found) : std::nullopt;
}

/// For each flat output, which of the graph's outputs it is in.
std::vector<std::size_t> output_tensors(const Graph& graph) {
  std::vector<std::size_t> tensors;
  for (std::size_t i = 0; i < graph.outputs().size(); ++i) {
    const Type& type = graph.type(graph.outputs()[i].value);
    const std::optional<Extents> extents = type.extents();
    if (!extents) {
      throw Error(Failure::unsupported, "open-shape",
                  fmt::format("a model that works on integers needs outputs of fixed shapes, but \"{}\" is {}",
                              graph.outputs()[i].name, to_string(type)));
    }
    tensors.insert(tensors.end(), element_count(*extents), i);
  }
  return tensors;
}

bool is_threshold(const Constraint& constraint) { return constraint.inputs.empty() && constraint.outputs.size() == 1; }

bool is_order(const Constraint& constraint) {
  return constraint.inputs.empty() && constraint.outputs.size() == 2 && constraint.bound.sign() == 0 &&
         constraint.outputs[0].coefficient == -constraint.outputs[1].coefficient;
}

/// With the sign of the coefficient taken into the code, the codes that meet a threshold are all up to some one.
void restate_threshold(Constraint& constraint, const Dequantized& output) {
  const Grid grid(output.type);
  Number& coefficient = constraint.outputs.front().coefficient;
  const int sign = coefficient.sign();
  const auto least = static_cast<int>(sign > 0 ? grid.nearest(-0x1p20) : -grid.highest());
  const auto meets = [&](int signed_code) {
    const Number sum = coefficient * output.at(sign * signed_code);
    return constraint.strict ? sum < constraint.bound : sum <= constraint.bound;
  };
  const auto signed_codes = std::views::iota(least, least + (1 << bit_width(output.type)));
  const auto meeting = std::ranges::partition_point(signed_codes, meets) - signed_codes.begin();
  constraint.bound = Number(static_cast<double>(least + meeting - 1));
  constraint.strict = false;
  coefficient = Number(sign);
}

/// Whether the same codes meet a threshold wherever their noise takes them.
bool is_clear_of_noise(const Constraint& threshold, const Dequantized& output) {
  const auto restated_bound = [&](double shift) {
    Constraint moved = threshold;
    moved.bound = moved.bound + (moved.outputs.front().coefficient * Number(shift));
    restate_threshold(moved, output);
    return moved.bound;
  };
  return output.noise == 0 || restated_bound(-output.noise) == restated_bound(output.noise);
}

bool have_order_of_codes(const std::optional<Dequantized>& left, const std::optional<Dequantized>& right) {
  return left && right && left->scale == right->scale && left->zero_point == right->zero_point &&
         left->noise + right->noise == 0;
}

bool is_whole(const Number& number) { return number.is_double() && std::fmod(number.rounded_down(), 1) == 0; }

}  // namespace

std::vector<Output> restate_on_output_codes(const Graph& graph, std::vector<Constraint>& constraints) {
  std::vector<std::optional<Dequantized>> outputs;
  for (const Output& output : graph.outputs()) outputs.push_back(dequantized(graph, output.value));
  const std::vector<std::size_t> tensors = output_tensors(graph);
  const auto output_of = [&](const Term& term) -> auto& { return outputs[tensors.at(term.index)]; };

  const auto carries_over = [&](const Constraint& constraint) {
    if (is_order(constraint)) {
      return have_order_of_codes(output_of(constraint.outputs[0]), output_of(constraint.outputs[1]));
    }
    if (!is_threshold(constraint)) return false;
    const std::optional<Dequantized>& output = output_of(constraint.outputs.front());
    return !output || is_clear_of_noise(constraint, *output);
  };
  // An output that one constraint needs as a float stays one, and so do those that it is compared with.
  for (bool changed = true; std::exchange(changed, false);) {
    for (const Constraint& constraint : constraints | std::views::filter(std::not_fn(carries_over))) {
      for (const Term& term : constraint.outputs) changed = std::exchange(output_of(term), std::nullopt) || changed;
    }
  }

  for (Constraint& constraint : constraints) {
    if (constraint.outputs.empty() || !output_of(constraint.outputs.front())) continue;
    if (is_threshold(constraint)) restate_threshold(constraint, *output_of(constraint.outputs.front()));
    for (Term& term : constraint.outputs) term.coefficient = Number(term.coefficient.sign());
  }
  std::vector<Output> restated(std::from_range, graph.outputs());
  for (auto [own, output] : std::views::zip(restated, outputs)) own.value = output ? output->codes : own.value;
  return restated;
}

void tighten_to_integers(const Graph& graph, std::vector<Constraint>& constraints) {
  const std::vector<ElementType> inputs = input_types(graph);
  const std::vector<std::size_t> tensors = output_tensors(graph);
  const auto is_whole_input = [&](const Term& term) {
    return is_integer(inputs.at(term.index)) && is_whole(term.coefficient);
  };
  const auto is_whole_output = [&](const Term& term) {
    return is_integer(graph.type(graph.outputs()[tensors.at(term.index)].value).element) && is_whole(term.coefficient);
  };
  for (Constraint& constraint : constraints) {
    if (std::ranges::all_of(constraint.inputs, is_whole_input) &&
        std::ranges::all_of(constraint.outputs, is_whole_output) &&
        std::abs(constraint.bound.rounded_down()) < 0x1p52) {
      const bool excluded = std::exchange(constraint.strict, false) && is_whole(constraint.bound);
      constraint.bound = Number(std::floor(constraint.bound.rounded_down()) - (excluded ? 1 : 0));
    }
  }
}

}  // namespace nir::verifier
