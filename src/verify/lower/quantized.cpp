#include "src/verify/lower/quantized.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <nir/ops/binary.hpp>
#include <nir/ops/enclosure.hpp>
#include <nir/ops/fixed_point.hpp>
#include <nir/ops/quantized.hpp>
#include <nir/ops/quantized_microsoft.hpp>
#include <nir/ops/shape.hpp>
#include <nir/ops/structure.hpp>

#include "nir/shapes/axes.hpp"
#include "src/verify/lower/codes.hpp"

namespace nir::lowering {
namespace {

namespace microsoft = op::microsoft;

Operand operand_at(const Step& step, std::size_t operand) {
  return {.value = step.elements(operand), .extents = step.extents(operand)};
}

/// How many axes follow the one that a list of scales runs along.
template <class Struct>
std::size_t inner_rank(const Step& step) {
  if constexpr (requires { Struct::axis; }) {
    const std::size_t rank = step.extents(0).size();
    if (step.setting(1).size() != 1) return rank - 1 - resolve_axis(step.op<Struct>().axis, rank);
  }
  return 0;
}

template <class Struct>
std::vector<Real> scales_of(const Step& step) {
  scale_at(step, 1);
  std::vector<Real> scales;
  for (const double scale : spread_parameter(step, 1, step.extents(0), inner_rank<Struct>(step))) {
    scales.push_back({.value = scale});
  }
  return scales;
}

template <class Struct>
Elements lower_quantize(const Step& step) {
  std::vector<Real> factors = scales_of<Struct>(step);
  const std::vector<double> zero_points = spread_parameter(step, 2, step.extents(0), inner_rank<Struct>(step));
  if (std::optional<Elements> codes = codes_again(step, factors, zero_points)) return *std::move(codes);
  for (Real& factor : factors) factor = Real{.value = 1} / factor;
  return to_codes_in_float32(step, scaled(step, operand_at(step, 0), factors), zero_points);
}

Elements lower_dequantize(const Step& step) {
  using Struct = op::DequantizeLinear;
  return scaled(step, centred(step, 0, 2, inner_rank<Struct>(step)), scales_of<Struct>(step)).finish();
}

Elements lower_rescale(const Step& step) {
  const Extents extents = step.result_extents();
  const std::vector<double> multipliers = spread_parameter(step, 1, extents);
  std::vector<Real> factors;
  std::vector<double> errors;
  const double least_error = bit_width(step.result_type()) == 8 ? 0x1p-13 : 0;  // as `op::Rescale` promises
  for (const auto [multiplier, shift] : std::views::zip(multipliers, spread_parameter(step, 2, extents))) {
    constexpr double enough_to_break_a_tie = 0x1p-40;
    factors.push_back({.value = multiplier * std::exp2(-shift)});
    const bool is_nudged = step.op<op::Rescale>().double_round && shift > 31;
    errors.push_back(std::max(least_error, enough_to_break_a_tie + (is_nudged ? std::exp2(30 - shift) : 0)));
  }
  return to_codes(step, scaled(step, operand_at(step, 0), factors), spread_parameter(step, 3, extents), errors);
}

constexpr auto quantized_table = std::to_array<Rule>({
    {&op::QuantizeLinear::schema, lower_quantize<op::QuantizeLinear>, Needs::stored_parameters},
    {&op::Quantize::schema, lower_quantize<op::Quantize>, Needs::stored_parameters},
    {&op::DequantizeLinear::schema, lower_dequantize, Needs::stored_parameters},
    {&op::Rescale::schema, lower_rescale, Needs::stored_parameters},
});

bool may_vary(const Op& op, std::size_t operand) {
  if (op.is<microsoft::QLinearConcat>()) return operand % 3 == 2;
  if (op.is<op::MatMulInteger>()) return operand < 2;
  const bool has_two = op.is<microsoft::QLinearAdd>() || op.is<microsoft::QLinearMul>() || op.is<op::QLinearMatMul>();
  return operand == 0 || (has_two && operand == 3);
}

bool quantizes(const Op& op) {
  const Rule* rule = find_rule(op.schema());
  return (rule != nullptr && rule->needs == Needs::stored_parameters) || op.is<op::DynamicQuantizeLinear>() ||
         op.is<microsoft::DynamicQuantizeMatMul>() || op.is<microsoft::MatMulIntegerToFloat>() || op.is<op::Noise>();
}

bool has_plain_settings(const Op& op) {
  if (const auto* dequantize = op.as<op::DequantizeLinear>()) return dequantize->block_size == 0;
  const auto* quantize = op.as<op::QuantizeLinear>();
  return quantize == nullptr || (quantize->block_size == 0 && (quantize->precision == ElementType::unknown ||
                                                               quantize->precision == ElementType::float32));
}

}  // namespace

std::span<const Rule> quantized_rules() { return quantized_table; }

bool has_quantized_activations(const Graph& graph) {
  std::vector<bool> varies(graph.values().size());
  for (const auto& [node, needed] : std::views::zip(graph.nodes(), graph.needed_for(graph.output_values()))) {
    const bool reads_input = std::ranges::any_of(node.uses(), [&](ValueId used) { return varies[used.index]; });
    if (needed && reads_input && quantizes(node.op)) return true;
    const bool result_varies = node.op.is<op::Input>() || (reads_input && !node.op.is<op::Shape>());
    for (const ValueId result : node.outputs) varies[result.index] = result_varies;
  }
  return false;
}

bool has_quantized_operand(const Graph& graph, const Node& node) {
  return std::ranges::any_of(node.uses(),
                             [&](ValueId used) { return graph.producer(used).op.is<op::DequantizeLinear>(); });
}

double error_of_adding_codes(double first_scale, double second_scale) {
  constexpr double roundings = 8;
  return roundings * float32_roundoff * 256 * (std::abs(first_scale) + std::abs(second_scale));
}

double error_of_adding_codes(const Graph& graph, const Node& node) {
  if (!node.op.is<op::Add>()) return 0;
  std::array<double, 2> scales{};
  for (auto [largest, operand] : std::views::zip(scales, node.inputs)) {
    const Node& source = graph.producer(operand);
    if (!source.op.is<op::DequantizeLinear>()) return 0;
    for (const double scale : graph[source.inputs[1]].constant.value_or(Tensor()).to_reals()) {
      largest = std::max(largest, std::abs(scale));
    }
  }
  return error_of_adding_codes(scales[0], scales[1]);
}

std::string objection_to_quantized(const Graph& graph, const Node& node,
                                   const std::function<bool(ValueId)>& is_stored) {
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] && !may_vary(node.op, i) && !is_stored(node.inputs[i])) {
      return fmt::format("{} is not a stored constant", describe_operand(graph, node.inputs[i]));
    }
  }
  std::vector<ValueId> values = node.uses();
  values.push_back(node.outputs.front());
  for (const ValueId value : values) {
    if (const ElementType type = graph.type(value).element; is_float(type) && type != ElementType::float32) {
      return fmt::format("the verifier takes quantization between float32 and integers, but not {}", to_string(type));
    }
  }
  return has_plain_settings(node.op) ? "" : "it quantizes a computed tensor in blocks, or in another precision";
}

}  // namespace nir::lowering
