#pragma once

#include <cstdint>

#include <boost/describe/enum.hpp>

namespace nir::op {

/// An activation that a recurrent or a fused operator names in an attribute.
BOOST_DEFINE_FIXED_ENUM_CLASS(ActivationFunction, std::uint8_t, relu, tanh, sigmoid, affine, leaky_relu,
                              thresholded_relu, scaled_tanh, hard_sigmoid, elu, softsign, softplus, selu, clip)

}  // namespace nir::op
