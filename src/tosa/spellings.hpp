#pragma once

#include "src/dialect/dialect.hpp"

// How the IR's operators are written in TOSA's.
namespace nir::tosa::spelling {

using dialect::Site;

// window_spellings.cpp
Values convolution(const Site& site);
Values depthwise_convolution(const Site& site);
Values transposed_convolution(const Site& site);
Values pool(const Site& site);
Values matmul(const Site& site);
Values resize(const Site& site);

// spellings.cpp
Values broadcasting(const Site& site);
Values product(const Site& site);
Values negate(const Site& site);
Values clamp(const Site& site);
Values cast(const Site& site);
Values rescale(const Site& site);
Values reduction(const Site& site);
Values position_of_maximum(const Site& site);
Values concatenation(const Site& site);
Values pad(const Site& site);
Values reshape(const Site& site);
Values slice(const Site& site);
Values transpose(const Site& site);
Values gather(const Site& site);

// A list of one zero.
Value no_zero_point(const Site& site, ElementType type);

}  // namespace nir::tosa::spelling
