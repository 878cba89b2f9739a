#pragma once

#include <string>
#include <vector>

#include <nir/tensor.hpp>

namespace nir {

// A string for each element, of any type, that sorts and compares as the element does.
// Both zeros are equal, and so are all NaNs, which come last. Signed integers of all widths have the same keys.
std::vector<std::string> keys_of(const Tensor& tensor);

}  // namespace nir
