#pragma once

#include <span>

#include <nir/tensor.hpp>

#include "nir/rules/named_activation.hpp"

namespace nir {

// In place, on float or double.
template <class T>
void activate(const NamedActivation& activation, std::span<T> values);
void activate(const NamedActivation& activation, Tensor& values);

}  // namespace nir
