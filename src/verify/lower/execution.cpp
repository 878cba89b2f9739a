#include "src/verify/lower/execution.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nir/ops/activation.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/cast.hpp>
#include <nir/ops/convolution.hpp>
#include <nir/ops/enclosure.hpp>
#include <nir/ops/generator.hpp>
#include <nir/ops/indexing.hpp>
#include <nir/ops/linear.hpp>
#include <nir/ops/normalization.hpp>
#include <nir/ops/pooling.hpp>
#include <nir/ops/quantized.hpp>
#include <nir/ops/quantized_microsoft.hpp>
#include <nir/ops/reduction.hpp>
#include <nir/ops/unary.hpp>

#include "src/verify/lower/codes.hpp"
#include "src/verify/lower/fused_groups.hpp"
#include "src/verify/network/entries.hpp"

namespace nir::lowering {
namespace {

enum class Rounds : std::uint8_t {
  never,
  result,    ///< It is the real one, rounded.
  products,  ///< Each of the products in its sums, by the additions in any order.
  /// By as much as the library that computes it. Only the evaluator's is known.
  as_implemented,
};

/// Far enough below the largest float32 that no partial sum, in any order, comes near it.
constexpr double usual_ceiling = 0x1p100;

/// How an operator rounds in its own float type, and whether its rule also holds for integers.
struct ErrorRule {
  const Schema* schema = nullptr;
  Rounds rounds = Rounds::never;
  bool takes_integers = false;
  int further_roundings = 0;
  double ceiling = usual_ceiling;
};

constexpr auto error_rules = std::to_array<ErrorRule>({
    {&op::Relu::schema, Rounds::never, true},
    {&op::Clip::schema, Rounds::never, true},
    {&op::Min::schema, Rounds::never, true},
    {&op::Max::schema, Rounds::never, true},
    {&op::ReduceMin::schema, Rounds::never, true},
    {&op::ReduceMax::schema, Rounds::never, true},
    {&op::MaxPool::schema, Rounds::never, true},
    {&op::GlobalMaxPool::schema},
    {&op::Abs::schema},
    {&op::Neg::schema},
    {&op::Sign::schema},
    {&op::Floor::schema},
    {&op::Ceil::schema},
    {&op::Round::schema},
    {&op::Where::schema},
    {&op::Dropout::schema},
    {&op::Noise::schema},
    {&op::Enclosed::schema},
    {&op::Cast::schema, Rounds::result},
    {&op::CastLike::schema, Rounds::result},
    {&op::LeakyRelu::schema, Rounds::result},
    {&op::PRelu::schema, Rounds::result},
    {&op::Sqrt::schema, Rounds::result},
    {&op::Reciprocal::schema, Rounds::result},
    {&op::Mul::schema, Rounds::result, true},
    {&op::Div::schema, Rounds::result, false, 1},  // A runtime may multiply by the reciprocal.
    {&op::DequantizeLinear::schema, Rounds::result, false, 1},
    {&op::microsoft::QGemm::schema, Rounds::result, false, 1},
    {&op::Add::schema, Rounds::products, true},
    {&op::Sub::schema, Rounds::products, true},
    {&op::ReduceSum::schema, Rounds::products, true},
    {&op::Sum::schema, Rounds::products},
    {&op::CumSum::schema, Rounds::products},
    {&op::ReduceL1::schema, Rounds::products},
    {&op::HardSigmoid::schema, Rounds::products},
    {&op::MatMul::schema, Rounds::products},
    {&op::Einsum::schema, Rounds::products},
    {&op::Conv::schema, Rounds::products},
    {&op::ConvTranspose::schema, Rounds::products},
    {&op::Gemm::schema, Rounds::products, false, 1},
    {&op::Mean::schema, Rounds::products, false, 2},
    {&op::ReduceMean::schema, Rounds::products, false, 2},
    {&op::AveragePool::schema, Rounds::products, false, 2},
    {&op::GlobalAveragePool::schema, Rounds::products, false, 2},
    // Also as `x * factor + shift`. With so low a ceiling, a factor that underflows costs no more than a sum that does.
    {&op::BatchNormalization::schema, Rounds::products, false, 6, 0x1p40},
    {&op::Sigmoid::schema, Rounds::as_implemented},
    {&op::Tanh::schema, Rounds::as_implemented},
    {&op::Softmax::schema, Rounds::as_implemented},
});

const ErrorRule* error_rule_of(const Op& op) {
  const auto* rule = std::ranges::find(error_rules, &op.schema(), &ErrorRule::schema);
  return rule == error_rules.end() ? nullptr : rule;
}

/// The most roundings that one term of a sum goes through in the layers from `first` on. Adding a zero is exact.
std::size_t longest_sum(const Network& network, LayerId first) {
  std::size_t longest = 0;
  for (const Layer& layer : network.layers().subspan(first)) {
    const auto* affine = std::get_if<layer::Affine>(&layer.operation);
    for (std::size_t row = 0; affine != nullptr && row < layer.size; ++row) {
      std::size_t terms = affine->bias.empty() ? 0 : 1;
      for (const auto& term : affine->terms) {
        for_each_entry(term.map, row, [&](std::size_t, double weight) { terms += weight != 0 ? 1 : 0; });
      }
      longest = std::max(longest, terms);
    }
  }
  return longest;
}

layer::Affine::Rounding rounding_of(std::size_t roundings, ElementType type, double ceiling) {
  const double total = static_cast<double>(roundings) * (type == ElementType::float64 ? 0x1p-53 : float32_roundoff);
  // The classic bound fails for very long sums, of which then nothing is known.
  if (total > 0.25) return {.relative = 1, .ceiling = 1};
  return {.relative = total / (1 - total) * (1 + 0x1p-20), .ceiling = ceiling};
}

void charge_products(const Step& step, const ErrorRule& rule, LayerId first) {
  // A fused kernel has a multiplier of its own, sums the weights unrounded, and trusts the scale of the bias.
  constexpr std::size_t roundings_of_fusing = 8;
  const Graph& graph = step.graph();
  const Node& node = step.node();
  Network& network = step.assembler().network();
  const bool may_be_fused = is_dequantized(graph, node.inputs.front());
  const std::size_t roundings =
      longest_sum(network, first) + rule.further_roundings + (may_be_fused ? roundings_of_fusing : 0);
  for (LayerId id = first; id < network.layers().size(); ++id) {
    if (!std::holds_alternative<layer::Affine>(network[id].operation)) continue;
    network.set_rounding(id, rounding_of(roundings, step.result_type(), rule.ceiling));
    if (may_be_fused && node.op.is<op::Add>() && is_dequantized(graph, node.inputs[1])) {
      network.add_noise(id, std::vector(network[id].size, fused_sum_noise(graph, node)));
    }
  }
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

bool is_integer_arithmetic(const Graph& graph, const Node& node) {
  const ElementType type = graph.type(node.outputs.front()).element;
  if (!is_integer(type)) return false;
  if (node.op.is<op::Cast>()) {
    const ElementType from = graph.type(node.inputs.front()).element;
    return from == type || (is_integer(from) && bit_width(from) < bit_width(type) && !is_unsigned(type));
  }
  const ErrorRule* rule = error_rule_of(node.op);
  return rule != nullptr && rule->takes_integers && (rule->rounds == Rounds::never || !is_unsigned(type));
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
  // IEEE 754 fixes one operation, unless it is fused with the next.
  const bool is_one_operation =
      rule->rounds == Rounds::result || op.is<op::Add>() || op.is<op::Sub>() || averages_bytes(graph, node);
  return is_one_operation && arithmetic != Arithmetic::float32;
}

std::string objection_to_rounding(const Graph& graph, const Node& node, Arithmetic arithmetic) {
  const ElementType type = graph.type(node.outputs.front()).element;
  if (arithmetic == Arithmetic::real || !is_float(type)) return {};
  const ErrorRule* rule = error_rule_of(node.op);
  const auto* pool = node.op.as<op::AveragePool>();
  if (rule == nullptr || (rule->rounds == Rounds::as_implemented && arithmetic == Arithmetic::float32) ||
      (node.op.is<op::Einsum>() && node.inputs.size() > 2)) {
    return "nir has no bound on the rounding of this operator";
  }
  if (pool != nullptr && pool->ceil_mode && pool->count_include_pad && is_dequantized(graph, node.inputs.front())) {
    return "its integer kernel divides the last windows by another count";
  }
  if (rule->rounds == Rounds::never || bit_width(type) >= 32) return {};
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
    const bool may_wrap =
        op.is<op::MatMulInteger>() || op.is<op::ConvInteger>() ||
        (is_integer_arithmetic(step.graph(), step.node()) && rule->takes_integers && rule->rounds != Rounds::never);
    return may_wrap ? within_type(assembler, result, step.result_type()) : result;
  }
  if (assembler.network().arithmetic() == Arithmetic::real || rule->rounds == Rounds::never) return result;
  if (rule->rounds == Rounds::products) {
    charge_products(step, *rule, first);
    const std::vector<double> noise = fused_bias_noise(step);
    if (std::ranges::all_of(noise, [](double amount) { return amount == 0; })) return result;
    const LayerId noisy = assembler.copy(result);
    assembler.network().add_noise(noisy, noise);
    return assembler.elements_of(noisy);
  }
  const LayerId last = assembler.copy(result);
  if (rule->rounds == Rounds::result) {
    assembler.network().set_rounding(last, rounding_of(1 + rule->further_roundings, step.result_type(), rule->ceiling));
  } else {
    const double error = op.is<op::Softmax>() ? softmax_error(result.size()) : squashing_error;
    assembler.network().add_noise(last, std::vector(result.size(), error));
  }
  return assembler.elements_of(last);
}

}  // namespace nir::lowering
