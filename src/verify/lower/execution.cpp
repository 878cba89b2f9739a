#include "src/verify/lower/execution.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nir/ops.hpp>

#include "nir/shapes/axes.hpp"
#include "src/verify/lower/arithmetic.hpp"
#include "src/verify/lower/codes.hpp"
#include "src/verify/lower/error_rules.hpp"
#include "src/verify/lower/quantized.hpp"
#include "src/verify/lower/static_range.hpp"
#include "src/verify/network/ball_product.hpp"

namespace nir::lowering {
namespace {

struct FloatFormat {
  double roundoff = float32_roundoff;
  double underflow = 0x1p-126;  ///< The most that one operation loses near zero, if it flushes to zero.
  double largest = 0x1.fffp127;
};

FloatFormat format_of(ElementType type) {
  if (type == ElementType::float64) return {.roundoff = 0x1p-53, .underflow = 0x1p-1022, .largest = 0x1p1023};
  if (type == ElementType::float16) return {.roundoff = 0x1p-11, .underflow = 0x1p-24, .largest = 65000};
  return type == ElementType::bfloat16 ? FloatFormat{.roundoff = 0x1p-8, .largest = 0x1p127} : FloatFormat{};
}

/// Charges a layer for so many roundings of each of its terms.
void charge(Network& network, LayerId id, double roundings, ElementType type, double ceiling) {
  const FloatFormat format = format_of(type);
  const double total = roundings * format.roundoff;
  // The classic bound fails for very long sums, of which then nothing is known.
  network.set_rounding(
      id, total > 0.25 ? layer::Affine::Rounding{.relative = 1, .ceiling = 1}
                       : layer::Affine::Rounding{.relative = total / (1 - total) * (1 + 0x1p-20),
                                                 .ceiling = std::min(ceiling, format.largest / (1 + (2 * total)))});
  if (type == ElementType::float16) network.add_noise(id, std::vector(network[id].size, roundings * format.underflow));
}

void charge_products(const Step& step, const ErrorRule& rule, LayerId first) {
  // Room for a kernel that sums codes and scales the sum, or that has its neighbours' factors in its weights.
  constexpr std::size_t roundings_of_fusing = 8;
  const Graph& graph = step.graph();
  const Node& node = step.node();
  Network& network = step.assembler().network();
  const bool may_be_fused = network.arithmetic() == Arithmetic::quantized || has_quantized_operand(graph, node) ||
                            node.op.is<op::Conv>() || node.op.is<op::Gemm>() || node.op.is<op::MatMul>();
  // A rule may spread one sum of the kernel over several layers.
  std::size_t longest = 0;
  for (const Layer& layer : network.layers().subspan(first)) {
    const auto* affine = std::get_if<layer::Affine>(&layer.operation);
    if (affine != nullptr) longest = std::max(longest, verifier::longest_sum(*affine));
  }
  const std::size_t further = rule.further_roundings + (may_be_fused ? roundings_of_fusing : 0);
  for (LayerId id = first; id < network.layers().size(); ++id) {
    if (!std::holds_alternative<layer::Affine>(network[id].operation)) continue;
    charge(network, id, static_cast<double>(longest + further), step.result_type(), rule.ceiling);
    if (const double error = error_of_adding_codes(graph, node); error > 0) {
      network.add_noise(id, std::vector(network[id].size, error));
    }
  }
}

FunctionError function_error_of(const Step& step, const ErrorRule& rule) {
  const Op& op = step.node().op;
  const Extents extents = step.extents(0);
  const auto along = [&](std::int64_t axis) {
    return static_cast<double>(extents[resolve_axis(axis, extents.size())]);
  };
  const double length = op.match(
      [&](const op::Softmax& softmax) { return along(softmax.axis); },
      [&](const op::LogSoftmax& softmax) { return along(softmax.axis); },
      [&](const Op&) { return static_cast<double>(size_of(extents)) / static_cast<double>(step.result_size()); });
  FunctionError error = function_error(rule, op, length);
  const double coarser = std::max(1.0, format_of(step.result_type()).roundoff / float32_roundoff);
  for (double* part : {&error.relative, &error.absolute, &error.of_operand}) *part *= coarser;
  return error;
}

Elements charge_function(const Step& step, const ErrorRule& rule, Elements result) {
  const FunctionError error = function_error_of(step, rule);
  if (error.relative == 0 && error.absolute == 0) return result;
  Assembler& assembler = step.assembler();
  const LayerId last = assembler.copy(result);
  const ElementType type = step.result_type() == ElementType::float64 ? ElementType::float32 : step.result_type();
  charge(assembler.network(), last, error.relative / format_of(type).roundoff, type, rule.ceiling);
  if (error.absolute > 0) assembler.network().add_noise(last, std::vector(result.size(), error.absolute));
  result = assembler.elements_of(last);
  for (std::size_t operand = 0; error.of_operand > 0 && step.has(operand); ++operand) {
    result = with_error_of(assembler, result, step.spread(operand), error.of_operand);
  }
  return result;
}

bool is_exact_cast(ElementType from, ElementType to) {
  if (is_float(from)) return from == to || bit_width(from) < bit_width(to);
  return std::ldexp(format_of(to).roundoff, bit_width(from)) <= 1;
}

/// For a real network, which only notes how the model rounds.
Elements note_origin(const Step& step, const ErrorRule* rule, LayerId first, Elements result) {
  Network& network = step.assembler().network();
  const Node& node = step.node();
  const FloatFormat format = format_of(step.result_type());
  const Layer::Origin plain{.node = step.graph().label(node), .op = std::string(node.op.name())};
  if (node.op.is<op::Cast>() || node.op.is<op::CastLike>()) {
    if (is_exact_cast(step.graph().type(node.inputs.front()).element, step.result_type())) return result;
    result = step.assembler().elements_of(step.assembler().copy(result));
  }
  for (LayerId id = first; id < network.layers().size(); ++id) {
    Layer::Origin origin = plain;
    const bool is_sum = std::holds_alternative<layer::Affine>(network[id].operation);
    const bool is_last = id + 1 == network.layers().size();
    const bool rounds_terms = rule == nullptr || rule->rounds == Rounds::products;
    if (!rounds_terms && !is_last) continue;
    FunctionError error = rule != nullptr && is_last ? function_error_of(step, *rule) : FunctionError{};
    if (rule == nullptr && std::holds_alternative<layer::Activation>(network[id].operation)) {
      error = {.relative = squashing_error, .absolute = squashing_error};
    }
    origin.of_terms = is_sum && rounds_terms ? format.roundoff : 0;
    origin.of_value = format.roundoff + error.relative;
    origin.absolute = format.underflow + error.absolute;
    origin.ceiling = format.largest;
    if (node.op.is<op::Softmax>() || node.op.is<op::LogSoftmax>()) origin.softmax_from = first;
    network.set_origin(id, std::move(origin));
  }
  return result;
}

/// Such sums are exact in any order, which leaves one division.
bool averages_bytes(const Graph& graph, const Node& node) {
  const auto* pool = node.op.as<op::AveragePool>();
  if (pool == nullptr || element_count(pool->kernel_shape) > 1 << 16) return false;
  const Node& source = graph.producer(node.inputs.front());
  const ElementType type = source.op.is<op::Cast>() ? graph.type(source.inputs.front()).element : ElementType::unknown;
  return type == ElementType::int8 || type == ElementType::uint8;
}

}  // namespace

double roundoff_of(ElementType type) { return format_of(type).roundoff; }

bool is_integer_arithmetic(const Graph& graph, const Node& node) {
  const ElementType type = graph.type(node.outputs.front()).element;
  if (!is_integer(type)) return false;
  if (node.op.is<op::Cast>()) {
    const ElementType from = graph.type(node.inputs.front()).element;
    const bool widens = bit_width(from) < bit_width(type) && !is_unsigned(type);
    return from == type || (is_integer(from) && (widens || static_range(graph, node.outputs.front())));
  }
  const ErrorRule* rule = error_rule_of(node.op);
  return rule != nullptr && rule->takes_integers && (rule->rounds == Rounds::never || !is_unsigned(type));
}

bool rounds_to_float16(const Graph& graph, const Node& node) {
  const auto is_float16 = [&](ValueId value) { return graph.type(value).element == ElementType::float16; };
  if (node.inputs.empty() || node.op.moves(0) || node.op.is<op::TopK>()) return false;
  const ErrorRule* rule = error_rule_of(node.op);
  return (rule == nullptr || rule->rounds != Rounds::never) && std::ranges::any_of(node.outputs, is_float16);
}

bool is_reproducible(const Graph& graph, const Node& node, Arithmetic arithmetic) {
  namespace microsoft = op::microsoft;
  const Op& op = node.op;
  if (!node.bodies.empty() || op.is<microsoft::QLinearSigmoid>() || op.is<microsoft::QLinearSoftmax>()) return false;
  const auto is_real = [&](ValueId value) { return is_float(graph.type(value).element); };
  if (std::ranges::none_of(node.outputs, is_real) || op.moves(0) || op.is<op::TopK>() ||
      op.schema().quantization == QuantizationStyle::qdq || op.schema().quantization == QuantizationStyle::integer) {
    return true;
  }
  const ErrorRule* rule = error_rule_of(op);
  if (rule == nullptr || rule->rounds == Rounds::never) return rule != nullptr;
  if (rounds_to_float16(graph, node)) return false;
  // IEEE 754 fixes one operation, unless it is fused with the next.
  const bool is_one_operation =
      rule->rounds == Rounds::result || op.is<op::Add>() || op.is<op::Sub>() || averages_bytes(graph, node);
  return is_one_operation && arithmetic != Arithmetic::float32;
}

std::string objection_to_rounding(const Graph& graph, const Node& node, Arithmetic arithmetic) {
  const ElementType type = graph.type(node.outputs.front()).element;
  if (arithmetic == Arithmetic::real || !is_float(type)) return {};
  const ErrorRule* rule = error_rule_of(node.op);
  if (rule == nullptr || (node.op.is<op::Einsum>() && node.inputs.size() > 2)) {
    return "nir has no bound on the rounding of this operator";
  }
  if (rule->rounds == Rounds::never || bit_width(type) >= 16) return {};
  return fmt::format("nir has no bound on rounding to {}", to_string(type));
}

Elements within_type(Assembler& assembler, const Elements& elements, ElementType type) {
  const LayerId guard = assembler.copy(elements);
  assembler.network().set_rounding(guard, {.ceiling = std::ldexp(1.0, bit_width(type) - 1)});
  return assembler.elements_of(guard);
}

Elements as_executed(const Step& step, LayerId first, Elements result) {
  const Op& op = step.node().op;
  const ErrorRule* rule = error_rule_of(op);
  Assembler& assembler = step.assembler();
  if (!is_float(step.result_type())) {
    const bool may_wrap = op.is<op::MatMulInteger>() || op.is<op::ConvInteger>() ||
                          (is_integer_arithmetic(step.graph(), step.node()) && rule != nullptr &&
                           rule->takes_integers && rule->rounds != Rounds::never);
    return may_wrap ? within_type(assembler, result, step.result_type()) : result;
  }
  if (op.moves(0) || (rule != nullptr && rule->rounds == Rounds::never)) return result;
  if (assembler.network().arithmetic() == Arithmetic::real) return note_origin(step, rule, first, std::move(result));
  if (rule->rounds == Rounds::result) {
    const LayerId last = assembler.copy(result);
    charge(assembler.network(), last, 1 + rule->further_roundings, step.result_type(), rule->ceiling);
    return assembler.elements_of(last);
  }
  if (rule->rounds == Rounds::products) charge_products(step, *rule, first);
  return charge_function(step, *rule, std::move(result));
}

}  // namespace nir::lowering
