#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include <nir/ops/activation.hpp>

#include "src/eval/compute/scalar.hpp"
#include "src/eval/elementwise.hpp"

namespace nir {
namespace {

template <class T>
T within_unit(T x) {
  return std::min(std::max(x, T{0}), T{1});
}

constexpr auto relu = []<class T>(T x) { return std::max(x, T{0}); };
constexpr auto leaky_relu = [](const op::LeakyRelu& op, auto x) { return x < 0 ? op.alpha * x : x; };
constexpr auto thresholded_relu = [](const op::ThresholdedRelu& op, auto x) { return x > op.alpha ? x : 0; };
constexpr auto hard_sigmoid = [](const op::HardSigmoid& op, auto x) { return within_unit((op.alpha * x) + op.beta); };
constexpr auto hard_swish = []<class T>(T x) { return x * within_unit((x / 6) + T{0.5}); };
constexpr auto softsign = [](auto x) { return x / (1 + std::abs(x)); };

// Sets `result` to finish(x, functions(argument(x))), where the functions apply from left to right.
template <auto argument, auto finish, std::array functions>
constexpr auto composed = []<class Struct>(const Struct& op, Tensor& result, const Tensor& operand) {
  dispatch_floats(result.element_type(), [&]<class T>() {
    const auto loop = [](const Chunk& chunk, const void* context) {
      const Struct attributes = *static_cast<const Struct*>(context);
      const auto* const x = static_cast<const T*>(chunk.operands[0]);
      auto* const out = static_cast<T*>(chunk.result);
      const std::int64_t size = chunk.size;
      vectorised_on<T>([&] {
        [[assume(size > 0)]];
        std::array<T, max_chunk_size> inner;
        for (std::int64_t i = 0; i < size; ++i) inner[i] = apply_formula<argument>(attributes, x[i]);
        for (const Elementary function : functions) compute(function, inner.data(), inner.data(), size);
        for (std::int64_t i = 0; i < size; ++i) out[i] = apply_formula<finish>(attributes, x[i], inner[i]);
      });
    };
    for_each_chunk(result, std::array{&operand}, elementary_cost, loop, &op);
  });
};

template <auto activation>
constexpr auto run_activation = [](const auto& op, Invocation& call) {
  Tensor result = call.allocate_in_place();
  activation(op, result, call.input(0));
};

constexpr auto itself = [](auto x) { return x; };
constexpr auto times_alpha = [](const auto& op, auto x) { return op.alpha * x; };
constexpr auto over_alpha = [](const auto& op, auto x) { return x / op.alpha; };
constexpr auto elu = [](const auto& op, auto x, auto expm1) { return x < 0 ? op.alpha * expm1 : x; };
constexpr auto selu = [](const op::Selu& op, auto x, auto expm1) { return op.gamma * elu(op, x, expm1); };

void apply_gelu(op::GeluApproximation approximation, Tensor& result, const Tensor& operand) {
  constexpr auto exact = []<class T>(T x) { return x * (std::numbers::sqrt2_v<T> / 2); };
  constexpr auto cubic = []<class T>(T x) {
    constexpr auto slope = static_cast<T>(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
    return slope * (x + (static_cast<T>(0.044715) * x * x * x));
  };
  constexpr auto gate = [](auto x, auto odd_step) { return x / 2 * (1 + odd_step); };
  if (approximation == op::GeluApproximation::tanh) {
    composed<cubic, gate, std::array{Elementary::tanh}>(op::Gelu{}, result, operand);
  } else {
    composed<exact, gate, std::array{Elementary::erf}>(op::Gelu{}, result, operand);
  }
}

void run_gelu(const op::Gelu& gelu, Invocation& call) {
  Tensor result = call.allocate_in_place();
  if (call.has(1)) {
    dispatch_floats(result.element_type(),
                    [&]<class T>() { map_elements<T, T, T>(result, scalar::add, call.input(0), call.input(1)); });
  }
  apply_gelu(gelu.approximate, result, call.has(1) ? result : call.input(0));
}

template <op::GeluApproximation approximation>
void run_microsoft_gelu(Invocation& call) {
  run_gelu({.approximate = approximation}, call);
}

void run_prelu(Invocation& call) {
  Tensor result = call.arranged(call.allocate_in_place());
  dispatch_numbers(result.element_type(), [&]<class T>() {
    const auto prelu = [](T x, T slope) { return x < T{0} ? scalar::multiply(slope, x) : x; };
    map_elements<T, T, T>(result, prelu, call.arranged(0), call.arranged(1));
  });
}

void run_clip(Invocation& call) {
  Tensor result = call.allocate_in_place();
  dispatch_numbers(result.element_type(), [&]<class T>() {
    const T low = call.has(1) ? call.input(1).values<T>().front() : scalar::lowest<T>;
    const T high = call.has(2) ? call.input(2).values<T>().front() : scalar::highest<T>;
    map_elements<T, T>(result, [low, high](T x) { return std::min(std::max(x, low), high); }, call.input(0));
  });
}

// The attributes are floats whatever the elements are, so integers go through float64.
void run_shrink(const op::Shrink& shrink, Invocation& call) {
  const Tensor operand = call.input(0).as(ElementType::float64);
  Tensor result = call.scratch(ElementType::float64, operand.extents());
  const auto formula = [shrink](double x) {
    if (x < -shrink.lambd) return x + shrink.bias;
    return x > shrink.lambd ? x - shrink.bias : 0;
  };
  map_elements<double, double>(result, formula, operand);
  call.set(0, result.as(call.output_type()));
}

}  // namespace

void add_activation_kernels(KernelTable& table) {
  using enum Elementary;
  table.add<on_types<relu, float, double, std::int32_t, std::int64_t>, op::Relu>(Operands::wide);
  table.add<on_floats<leaky_relu>, op::LeakyRelu>();
  table.add<on_floats<thresholded_relu>, op::ThresholdedRelu>();
  table.add<on_floats<hard_sigmoid>, op::HardSigmoid>();
  table.add<on_floats<hard_swish>, op::HardSwish>();
  table.add<on_floats<softsign>, op::Softsign>();
  table.add<on_elementary<logistic>, op::Sigmoid>();
  table.add<on_elementary<softplus>, op::Softplus>();
  table.add<run_activation<composed<itself, elu, std::array{expm1}>>, op::Elu>();
  table.add<run_activation<composed<itself, selu, std::array{expm1}>>, op::Selu>();
  table.add<run_activation<composed<over_alpha, elu, std::array{expm1}>>, op::Celu>();
  table.add<run_activation<composed<times_alpha, scalar::multiply, std::array{logistic}>>, op::Swish,
            op::microsoft::QuickGelu>();
  table.add<run_activation<composed<itself, scalar::multiply, std::array{softplus, tanh}>>, op::Mish>();
  table.add<run_gelu, op::Gelu>();
  table.add<run_microsoft_gelu<op::GeluApproximation::none>, op::microsoft::Gelu, op::microsoft::BiasGelu>();
  table.add<run_microsoft_gelu<op::GeluApproximation::tanh>, op::microsoft::FastGelu>();
  table.add<run_prelu, op::PRelu>(Operands::wide);
  table.add<run_clip, op::Clip>(Operands::wide);
  table.add<run_shrink, op::Shrink>();
}

}  // namespace nir
