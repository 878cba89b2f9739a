#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <numbers>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <nir/ops/experts.hpp>

#include "src/eval/compute/matrix_product.hpp"
#include "src/eval/compute/packed_product.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

using op::microsoft::ExpertActivation;
using op::microsoft::MoE;
using op::microsoft::QMoE;

// A token that an expert takes, and the weight of its result.
struct Route {
  std::int64_t token;
  double weight;
};

// How the chosen experts are weighed.
struct Routing {
  std::int64_t k;
  bool normalizes;
  const Tensor* weights = nullptr;  // or else the softmax of the logits
};

Routing routing_of(const MoE& op, const Invocation& /*call*/) {
  return {.k = op.k, .normalizes = op.normalize_routing_weights};
}

Routing routing_of(const QMoE& op, const Invocation& call) {
  return {.k = op.k, .normalizes = op.normalize_routing_weights || !call.has(14), .weights = call.optional_input(14)};
}

// By expert. Of equal logits, the later expert's wins.
std::map<std::int64_t, std::vector<Route>> choose_routes(const Tensor& router, const Routing& routing) {
  const std::int64_t experts = router.extents()[1];
  const std::vector<double> all_logits = router.to_reals();
  require(std::ranges::none_of(all_logits, [](double logit) { return std::isnan(logit); }), Fault::value,
          "router_probs holds NaN, so no expert can be chosen");
  std::vector<double> all_weights = routing.weights ? routing.weights->to_reals() : all_logits;
  std::map<std::int64_t, std::vector<Route>> routes;
  std::vector<std::int64_t> order(experts);
  for (std::int64_t token = 0; token < router.extents()[0]; ++token) {
    const auto logits = std::span(all_logits).subspan(token * experts, experts);
    const auto weights = std::span(all_weights).subspan(token * experts, experts);
    std::ranges::iota(order, 0);
    std::ranges::partial_sort(order, order.begin() + routing.k, std::greater(),
                              [&](std::int64_t expert) { return std::pair(logits[expert], expert); });
    const auto chosen = std::span(order).first(routing.k);
    double total = 1;
    if (!routing.weights) {
      for (double& weight : weights) weight = std::exp(weight - logits[chosen.front()]);
      total = std::accumulate(weights.begin(), weights.end(), 0.0);
    }
    if (routing.normalizes) {
      total = 0;
      for (const std::int64_t expert : chosen) total += weights[expert];
    }
    for (const std::int64_t expert : chosen) routes[expert].emplace_back(token, weights[expert] / total);
  }
  return routes;
}

// One layer of one expert.
struct ExpertLayer {
  std::size_t index;
  std::int64_t expert;
  std::int64_t outputs;

  // Where the expert's part of an operand starts.
  const std::byte* part_of(const Invocation& call, std::size_t operand) const {
    if (!call.has(operand)) return nullptr;
    const std::span<const std::byte> all = call.input(operand).bytes();
    return all.data() + (std::ssize(all) / call.input(1).extents()[1] * expert);
  }
};

// Each returns the position of the layer's bias among the operands.
std::size_t multiply(const MoE& /*op*/, const Invocation& call, const ExpertLayer& layer, const Tensor& x, Tensor& y) {
  const std::size_t weights = 2 + (2 * layer.index);
  const std::int64_t inputs = x.extents()[1];
  const std::span bytes(layer.part_of(call, weights), layer.outputs * inputs * byte_width(x.element_type()));
  MatrixProduct(x.extents(), Tensor::view(x.element_type(), {layer.outputs, inputs}, bytes, nullptr), true)(x, y);
  return weights + 1;
}

std::size_t multiply(const QMoE& op, const Invocation& call, const ExpertLayer& layer, const Tensor& x, Tensor& y) {
  const std::size_t weights = 2 + (3 * layer.index);
  const std::int64_t inputs = x.extents()[1];
  const std::int64_t per_byte = 8 / op.expert_weight_bits;
  const std::int64_t block_size = op.block_size > 0 ? std::min(op.block_size, inputs) : inputs;
  const std::int64_t blocks = (inputs + block_size - 1) / block_size;
  multiply_packed(x,
                  {.rows = layer.outputs,
                   .depth = inputs,
                   .bits = op.expert_weight_bits,
                   .block_size = block_size,
                   .blocks = blocks,
                   .row_bytes = inputs / per_byte,
                   .integers = reinterpret_cast<const std::uint8_t*>(layer.part_of(call, weights)),
                   .scales = layer.part_of(call, weights + 1),
                   .zero_points = reinterpret_cast<const std::uint8_t*>(layer.part_of(call, 11 + layer.index)),
                   .zero_point_stride = op.block_size > 0 ? (blocks + per_byte - 1) / per_byte * per_byte : 1},
                  y);
  return weights + 2;
}

template <class T, class Struct>
Tensor through_layer(const Struct& op, const Invocation& call, const ExpertLayer& layer, const Tensor& x) {
  Tensor y = call.scratch(x.element_type(), {x.extents()[0], layer.outputs});
  const std::size_t operand = multiply(op, call, layer, x, y);
  if (!call.has(operand)) return y;
  const T* const bias = call.input(operand).template values<T>().data() + (layer.expert * layer.outputs);
  const std::span<T> sums = y.writable<T>();
  for (std::int64_t i = 0; i < y.size(); ++i) sums[i] += bias[i % layer.outputs];
  return y;
}

// The result that the first layer's outputs from `at` on give.
template <class T, class Struct>
double activation(const Struct& op, const T* at) {
  const double x = *at;
  switch (op.activation_type) {
    case ExpertActivation::relu:
      return std::max(x, 0.0);
    case ExpertActivation::gelu:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + (0.044715 * x * x * x))));
    case ExpertActivation::silu:
      return x / (1 + std::exp(-x));
    case ExpertActivation::identity:
      return x;
    case ExpertActivation::swiglu:
      break;
  }
  const double limit = op.swiglu_limit.value_or(std::numeric_limits<float>::infinity());
  const double gate = std::min(x, limit);
  const double factor = std::max(std::min(static_cast<double>(at[1]), limit), -limit);
  return gate / (1 + std::exp(-op.activation_alpha * gate)) * (factor + op.activation_beta);
}

template <class T, class Struct>
void mix(const Struct& op, Invocation& call, std::int64_t second_layer_weights) {
  const std::int64_t hidden = call.input(0).extents().back();
  const std::int64_t inner = second_layer_weights / call.input(1).extents()[1] / hidden;
  const std::int64_t width = op.activation_type == ExpertActivation::swiglu ? 2 : 1;
  const T* const tokens = call.input(0).values<T>().data();
  const std::span<T> result = call.allocate().writable<T>();
  std::ranges::fill(result, T{0});
  for (const auto& [expert, routes] : choose_routes(call.input(1), routing_of(op, call))) {
    Tensor x = call.scratch(element_type_of<T>, {std::ssize(routes), hidden});
    for (T* row = x.writable<T>().data(); const Route& route : routes) {
      row = std::copy_n(tokens + (route.token * hidden), hidden, row);
    }
    const Tensor first = through_layer<T>(op, call, {.index = 0, .expert = expert, .outputs = inner * width}, x);
    Tensor activated = call.scratch(element_type_of<T>, {std::ssize(routes), inner});
    for (const T* at = first.values<T>().data(); T& value : activated.writable<T>()) {
      value = static_cast<T>(activation(op, std::exchange(at, at + width)));
    }
    const Tensor second = through_layer<T>(op, call, {.index = 1, .expert = expert, .outputs = hidden}, activated);
    for (const T* term = second.values<T>().data(); const Route& route : routes) {
      for (T& sum : result.subspan(route.token * hidden, hidden)) sum += static_cast<T>(route.weight) * *term++;
    }
  }
}

template <class Struct>
void mixture(const Struct& op, Invocation& call) {
  constexpr bool is_packed = std::same_as<Struct, QMoE>;
  const bool has_third = is_packed ? call.has(8) : call.has(6);
  const bool has_halves = op.activation_type == ExpertActivation::swiglu && op.swiglu_fusion != 1;
  require(!has_third && !has_halves && !op.use_sparse_mixer, Fault::unsupported,
          "nir cannot run a third layer, the sparse mixer, or swiglu without swiglu_fusion = 1");
  std::int64_t weights = call.input(is_packed ? 5 : 4).size();
  if constexpr (is_packed) weights *= 8 / op.expert_weight_bits;
  dispatch_floats(call.output_type(), [&]<class T>() { mix<T>(op, call, weights); });
}

}  // namespace

void add_experts_kernels(KernelTable& table) {
  table.add<mixture<MoE>, MoE>();
  table.add<mixture<QMoE>, QMoE>();
}

}  // namespace nir
