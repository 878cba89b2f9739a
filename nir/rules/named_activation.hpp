#pragma once

#include <optional>
#include <span>

#include <nir/ops/activation_function.hpp>
#include <nir/ops/convolution.hpp>
#include <nir/ops/linear.hpp>

namespace nir {

// An activation that an attribute names, with its parameters. Selu's are alpha and gamma, and Clip's its bounds.
struct NamedActivation {
  // A missing parameter has the default of the operator of that name.
  explicit NamedActivation(op::ActivationFunction named, std::optional<float> first = {},
                           std::optional<float> second = {});
  // Takes as many parameters as the function has from the front of each list.
  static NamedActivation taking(op::ActivationFunction function, std::span<const float>& alphas,
                                std::span<const float>& betas);

  op::ActivationFunction function;
  float alpha;
  float beta;
};

std::optional<NamedActivation> activation_of(const op::microsoft::FusedConv& fused);
std::optional<NamedActivation> activation_of(const op::microsoft::FusedGemm& fused);

}  // namespace nir
