#pragma once

#include <optional>
#include <span>

#include <nir/ops/activation_function.hpp>
#include <nir/tensor.hpp>

namespace nir {

// An activation that an attribute names, with its parameters. Selu's are alpha and gamma, and Clip's its bounds.
class NamedActivation {
 public:
  // A missing parameter has the default of the operator of that name.
  explicit NamedActivation(op::ActivationFunction function, std::optional<float> alpha = {},
                           std::optional<float> beta = {});
  // Takes as many parameters as the function has from the front of each list.
  static NamedActivation taking(op::ActivationFunction function, std::span<const float>& alphas,
                                std::span<const float>& betas);

  // In place, on float or double.
  template <class T>
  void operator()(std::span<T> values) const;
  void operator()(Tensor& values) const;

 private:
  op::ActivationFunction function_;
  float alpha_;
  float beta_;
};

}  // namespace nir
