#include "src/eval/compute/activation_function.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "src/eval/compute/dispatch.hpp"
#include "src/eval/compute/elementary.hpp"

namespace nir {
namespace {

using enum op::ActivationFunction;

// Empty for a parameter that the function does not have.
struct Defaults {
  std::optional<float> alpha, beta;
};

Defaults defaults_of(op::ActivationFunction function) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  switch (function) {
    case affine:
      return {1, 0};
    case leaky_relu:
      return {0.01F};
    case thresholded_relu:
    case elu:
      return {1};
    case scaled_tanh:
      return {1, 1};
    case hard_sigmoid:
      return {0.2F, 0.5F};
    case selu:
      return {1.67326319F, 1.05070102F};
    case clip:
      return {-infinity, infinity};
    default:
      return {};
  }
}

std::optional<float> take_first(std::span<const float>& list) {
  if (list.empty()) return std::nullopt;
  const float first = list.front();
  list = list.subspan(1);
  return first;
}

}  // namespace

NamedActivation::NamedActivation(op::ActivationFunction function, std::optional<float> alpha, std::optional<float> beta)
    : function_(function),
      alpha_(alpha.value_or(defaults_of(function).alpha.value_or(0))),
      beta_(beta.value_or(defaults_of(function).beta.value_or(0))) {}

NamedActivation NamedActivation::taking(op::ActivationFunction function, std::span<const float>& alphas,
                                        std::span<const float>& betas) {
  const Defaults defaults = defaults_of(function);
  return NamedActivation(function, defaults.alpha ? take_first(alphas) : std::nullopt,
                         defaults.beta ? take_first(betas) : std::nullopt);
}

template <class T>
void NamedActivation::operator()(std::span<T> values) const {
  const auto apply = [values](Elementary function) {
    compute(function, values.data(), values.data(), std::ssize(values));
  };
  const auto map = [values](auto function) {
    vectorised_on<T>([&] {
      for (T& value : values) value = function(value);
    });
  };
  const T alpha = alpha_;
  const T beta = beta_;
  switch (function_) {
    case op::ActivationFunction::tanh:
      return apply(Elementary::tanh);
    case sigmoid:
      return apply(Elementary::logistic);
    case relu:
      return map([](T x) { return std::max(x, T{0}); });
    case affine:
      return map([=](T x) { return (alpha * x) + beta; });
    case leaky_relu:
      return map([=](T x) { return x < 0 ? alpha * x : x; });
    case thresholded_relu:
      return map([=](T x) { return x > alpha ? x : 0; });
    case scaled_tanh:
      return map([=](T x) { return alpha * std::tanh(beta * x); });
    case hard_sigmoid:
      return map([=](T x) { return std::clamp((alpha * x) + beta, T{0}, T{1}); });
    case elu:
      return map([=](T x) { return x < 0 ? alpha * std::expm1(x) : x; });
    case selu:
      return map([=](T x) { return beta * (x < 0 ? alpha * std::expm1(x) : x); });
    case softsign:
      return map([](T x) { return x / (1 + std::abs(x)); });
    case softplus:
      return apply(Elementary::softplus);
    case clip:
      return map([=](T x) { return std::min(std::max(x, alpha), beta); });
  }
}

void NamedActivation::operator()(Tensor& values) const {
  dispatch_floats(values.element_type(), [&]<class T>() { (*this)(values.writable<T>()); });
}

template void NamedActivation::operator()(std::span<float>) const;
template void NamedActivation::operator()(std::span<double>) const;

}  // namespace nir
