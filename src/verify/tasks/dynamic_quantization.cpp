#include "src/verify/tasks/dynamic_quantization.hpp"

#include <algorithm>
#include <utility>

#include <nir/builder.hpp>
#include <nir/evaluator.hpp>
#include <nir/lower.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/cast.hpp>
#include <nir/ops/convolution.hpp>
#include <nir/ops/linear.hpp>
#include <nir/ops/quantized.hpp>
#include <nir/ops/quantized_microsoft.hpp>

#include "nir/splice.hpp"
#include "src/verify/attack/driver.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/tasks/solve.hpp"

namespace nir::verifier {
namespace {

namespace microsoft = op::microsoft;

bool is_dynamic(const Node& node) {
  return node.op.is<op::DynamicQuantizeLinear>() || node.op.is<microsoft::DynamicQuantizeMatMul>();
}

/// Weights less their zero points, which run along `axis`.
Value centred(Builder& builder, Value weights, Value zero_point, std::int64_t axis) {
  const Extents extents = zero_point ? zero_point.type().extents().value_or(Extents()) : Extents();
  const Value one = builder.constant(Tensor::of(extents, std::vector(element_count(extents), 1.0F)));
  return builder.add(op::DequantizeLinear{.axis = axis}, {weights, one, zero_point});
}

Value scaled_product(Builder& builder, Value left, Value right, const Values& scales, Value bias) {
  Value result = builder.add(op::MatMul{}, {left, right});
  for (const Value scale : scales) result = builder.add(op::Mul{}, {result, scale});
  return bias ? builder.add(op::Add{}, {result, bias}) : result;
}

/// A dynamic quantizer gives its operand itself, with a scale of one, and the products that read it become float ones.
std::optional<Values> in_floats(Builder& builder, const Graph& /*graph*/, const Node& node, const Values& copies) {
  Values in = copies_of(node.inputs, copies);
  if (in.empty() || !in[0] || in[0].type().element != ElementType::float32) return {};
  in.resize(std::max<std::size_t>(in.size(), 7));  // So that those left off the end read as omitted.
  if (node.op.is<op::DynamicQuantizeLinear>()) {
    return Values{in[0], builder.constant(Tensor::scalar(1.0F)), builder.constant(Tensor::scalar(std::uint8_t{0}))};
  }
  if (node.op.is<op::MatMulInteger>()) {
    return Values{builder.add(op::MatMul{}, {in[0], centred(builder, in[1], in[3], -1)})};
  }
  if (node.op.is<op::ConvInteger>()) {
    const Op conv = Op::make(op::Conv::schema, node.op.attributes());
    return Values{builder.add(conv, {in[0], centred(builder, in[1], in[3], 0)})};
  }
  if (node.op.is<microsoft::MatMulIntegerToFloat>()) {
    return Values{scaled_product(builder, in[0], centred(builder, in[1], in[5], -1), {in[2], in[3]}, in[6])};
  }
  if (node.op.is<microsoft::DynamicQuantizeMatMul>()) {
    return Values{scaled_product(builder, in[0], centred(builder, in[1], in[3], -1), {in[2]}, in[4])};
  }
  return {};
}

}  // namespace

std::optional<Graph> without_dynamic_quantization(const Graph& graph) {
  if (std::ranges::none_of(graph.nodes(), is_dynamic)) return {};
  try {
    return rewritten(graph, fold_constants, {.keep_names = false, .rewrite = in_floats});
  } catch (const Error&) {  // Something other than a product reads the codes.
    return {};
  }
}

VerifyResult attack_through(const Graph& floats, const Query& query, const Runnable& model, const Deadline& deadline) {
  const Network network = lower(floats);
  check_fit(query, network);
  const FusedNetwork fused = fuse(network);
  const Problem problem{.query = query, .network = network, .fused = fused, .input_types = model.input_types};
  if (query.regions.empty()) return solve(problem, model, deadline.rest());

  std::size_t cases = 0;
  for (const Region& region : query.regions) cases += region.cases.size();
  const AttackSettings settings{.restarts = std::max(tuning::sampling::least_surrogate_restarts,
                                                     tuning::sampling::surrogate_restarts_per_case * cases),
                                .steps = tuning::sampling::surrogate_steps,
                                .surrogate = true};
  if (std::optional<Witness> witness = attack_at_random(problem, model, settings, deadline.token())) {
    return {.verdict = Verdict::sat, .witness = std::move(witness)};
  }
  return {
      .reason =
          "the attack found no counterexample, and nir proves nothing of a model that chooses its scales as it runs"};
}

}  // namespace nir::verifier
