#include "src/eval/compute/activation_function.hpp"

#include <algorithm>
#include <cmath>

#include "src/eval/compute/dispatch.hpp"
#include "src/eval/compute/elementary.hpp"

namespace nir {

template <class T>
void activate(const NamedActivation& activation, std::span<T> values) {
  const auto apply = [values](Elementary function) {
    compute(function, values.data(), values.data(), std::ssize(values));
  };
  const auto map = [values](auto function) {
    vectorised_on<T>([&] {
      for (T& value : values) value = function(value);
    });
  };
  const T alpha = activation.alpha;
  const T beta = activation.beta;
  switch (activation.function) {
    using enum op::ActivationFunction;
    case tanh:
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

void activate(const NamedActivation& activation, Tensor& values) {
  dispatch_floats(values.element_type(), [&]<class T>() { activate(activation, values.writable<T>()); });
}

template void activate(const NamedActivation&, std::span<float>);
template void activate(const NamedActivation&, std::span<double>);

}  // namespace nir
