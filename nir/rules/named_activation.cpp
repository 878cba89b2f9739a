#include "nir/rules/named_activation.hpp"

#include <limits>

namespace nir {
namespace {

// Empty for a parameter that the function does not have.
struct Defaults {
  std::optional<float> alpha, beta;
};

Defaults defaults_of(op::ActivationFunction function) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  switch (function) {
    using enum op::ActivationFunction;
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

NamedActivation::NamedActivation(op::ActivationFunction named, std::optional<float> first, std::optional<float> second)
    : function(named),
      alpha(first.value_or(defaults_of(named).alpha.value_or(0))),
      beta(second.value_or(defaults_of(named).beta.value_or(0))) {}

NamedActivation NamedActivation::taking(op::ActivationFunction function, std::span<const float>& alphas,
                                        std::span<const float>& betas) {
  const Defaults defaults = defaults_of(function);
  return NamedActivation(function, defaults.alpha ? take_first(alphas) : std::nullopt,
                         defaults.beta ? take_first(betas) : std::nullopt);
}

std::optional<NamedActivation> activation_of(const op::microsoft::FusedConv& fused) {
  if (!fused.activation) return std::nullopt;
  std::span<const float> parameters = fused.activation_params;
  const std::optional<float> first = take_first(parameters);
  return NamedActivation(*fused.activation, first, take_first(parameters));
}

std::optional<NamedActivation> activation_of(const op::microsoft::FusedGemm& fused) {
  if (!fused.activation) return std::nullopt;
  const bool takes_gamma = fused.activation == op::ActivationFunction::selu;
  return NamedActivation(*fused.activation, fused.activation_alpha,
                         takes_gamma ? fused.activation_gamma : fused.activation_beta);
}

}  // namespace nir
