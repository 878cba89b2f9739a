#pragma once

#include <cstdint>
#include <string>

#include <nir/tensor.hpp>

namespace nir::checking {

/// A count of the elements that are no finite numbers.
struct NonFinite {
  std::int64_t nans = 0;
  std::int64_t infinities = 0;
  std::int64_t first = 0;  ///< The position of the first of either.
  bool has_positive_infinity = false;
  bool rest_is_zero = true;

  bool any() const { return nans + infinities > 0; }
};

/// Quick for a tensor that has none.
NonFinite find_non_finite(const Tensor& tensor);

/// Such as "NaN in 2 of 12 elements, first at [0,1]".
std::string to_string(const NonFinite& found, const Tensor& tensor);

}  // namespace nir::checking
