#include "src/verify/lower/execution.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nir/ops/activation.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/cast.hpp>
#include <nir/ops/convolution.hpp>
#include <nir/ops/generator.hpp>
#include <nir/ops/linear.hpp>
#include <nir/ops/normalization.hpp>
#include <nir/ops/pooling.hpp>
#include <nir/ops/quantized.hpp>
#include <nir/ops/quantized_microsoft.hpp>
#include <nir/ops/reduction.hpp>
#include <nir/ops/unary.hpp>

#include "src/verify/lower/codes.hpp"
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

bool is_dequantized(const Graph& graph, ValueId value) { return graph.producer(value).op.is<op::DequantizeLinear>(); }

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

LayerId copy_of(Assembler& assembler, const Elements& elements) {
  Sums copy(assembler, elements.size());
  copy.add_each(elements);
  return std::move(copy).finish_layer();
}

/// What the integer kernel of a sum of two dequantized tensors loses beyond a float sum.
double fused_sum_noise(const Graph& graph, const Node& node) {
  const auto largest_scale = [&](ValueId operand) {
    double largest = 0;
    for (const double scale : graph[graph.producer(operand).inputs[1]].constant.value_or(Tensor()).to_reals()) {
      largest = std::max(largest, std::abs(scale));
    }
    return largest;
  };
  return fused_sum_error(largest_scale(node.inputs[0]), largest_scale(node.inputs[1]));
}

/// A product with a bias, all dequantized, which a runtime may make one integer kernel.
struct BiasedProduct {
  const Node* product = nullptr;
  std::size_t bias = 2;  ///< Among the operands of the node that adds it.
  double alpha = 1;
};

std::optional<BiasedProduct> biased_product(const Graph& graph, const Node& node) {
  const auto* gemm = node.op.as<op::Gemm>();
  BiasedProduct found{.product = &node, .alpha = gemm != nullptr ? gemm->alpha : 1};
  if (node.op.is<op::Add>()) {
    found.bias = graph.producer(node.inputs[0]).op.is<op::MatMul>() ? 1 : 0;
    found.product = &graph.producer(node.inputs[1 - found.bias]);
    if (!found.product->op.is<op::MatMul>()) return {};
  } else if (node.inputs.size() < 3 || !(gemm != nullptr ? gemm->beta == 1 : node.op.is<op::Conv>())) {
    return {};
  }
  const std::array operands{found.product->inputs[0], found.product->inputs[1], node.inputs[found.bias]};
  const auto is_coded = [&](ValueId operand) { return operand && is_dequantized(graph, operand); };
  if (!std::ranges::all_of(operands, is_coded)) return {};
  const ElementType codes = graph.type(graph.producer(operands.back()).inputs.front()).element;
  return codes == ElementType::int32 ? std::optional(found) : std::nullopt;
}

/// Such a kernel adds the codes of the bias to its sums, whatever their scale. For each element of the result, what
/// that changes beyond the rounding that the node pays for.
std::vector<double> fused_bias_noise(const Step& step) {
  const Graph& graph = step.graph();
  const Node& node = step.node();
  const std::optional<BiasedProduct> group = biased_product(graph, node);
  if (!group || step.constant(group->bias) == nullptr) return {};
  const auto stored = [&](ValueId dequantized, std::size_t operand) {
    const std::optional<Tensor>& constant = graph[graph.producer(dequantized).inputs[operand]].constant;
    return constant ? constant->to_reals() : std::vector<double>();
  };
  const std::vector<double> x_scales = stored(group->product->inputs[0], 1);
  const std::vector<double> w_scales = stored(group->product->inputs[1], 1);
  const std::vector<double> codes = stored(node.inputs[group->bias], 0);
  if (x_scales.size() != 1 || w_scales.empty() || codes.empty()) return {};

  const std::vector<double> written = step.constant(group->bias)->tensor.to_reals();
  const Extents result = step.result_extents();
  const std::size_t spatial_rank = node.op.is<op::Conv>() ? result.size() - 2 : 0;
  const std::size_t per_channel = size_of(std::span(result).last(spatial_rank));
  Extents from = step.extents(group->bias);
  from.resize(from.size() + spatial_rank, 1);
  const double paid_for = group->product == &node ? 4 * float32_roundoff : 0;
  std::vector<double> noise;
  for (const std::size_t at : broadcast_positions(from, result)) {
    const double unit = group->alpha * x_scales.front() * w_scales[noise.size() / per_channel % w_scales.size()];
    const double change = std::abs((codes[at] * unit) - written[at]);
    const bool is_paid_for = change < paid_for * std::abs(written[at]);
    noise.push_back(is_paid_for ? 0 : change + (16 * float32_roundoff * std::abs(codes[at] * unit)));
  }
  return noise;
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
  const LayerId guard = copy_of(assembler, elements);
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
    const LayerId noisy = copy_of(assembler, result);
    assembler.network().add_noise(noisy, noise);
    return assembler.elements_of(noisy);
  }
  const LayerId last = copy_of(assembler, result);
  if (rule->rounds == Rounds::result) {
    assembler.network().set_rounding(last, rounding_of(1 + rule->further_roundings, step.result_type(), rule->ceiling));
  } else {
    const double error = op.is<op::Softmax>() ? softmax_error(result.size()) : squashing_error;
    assembler.network().add_noise(last, std::vector(result.size(), error));
  }
  return assembler.elements_of(last);
}

}  // namespace nir::lowering
