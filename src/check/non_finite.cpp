#include "src/check/non_finite.hpp"

#include <cmath>
#include <string_view>

#include <fmt/format.h>
#include <nir/traversal.hpp>

namespace nir::checking {
namespace {

// With no early exit, the loop is vectorised.
template <class Bits>
bool has_full_exponent(const Tensor& tensor, Bits exponent) {
  Bits found = 0;
  for (const Bits bits : tensor.values<Bits>()) found |= static_cast<Bits>((bits & exponent) == exponent);
  return found != 0;
}

bool has_non_finite(const Tensor& tensor) {
  switch (tensor.element_type()) {
    case ElementType::float64:
      return has_full_exponent<std::uint64_t>(tensor, 0x7ff0'0000'0000'0000);
    case ElementType::float32:
      return has_full_exponent<std::uint32_t>(tensor, 0x7f80'0000);
    case ElementType::bfloat16:
      return has_full_exponent<std::uint16_t>(tensor, 0x7f80);
    case ElementType::float16:
      return has_full_exponent<std::uint16_t>(tensor, 0x7c00);
    default:
      return is_float(tensor.element_type()) && has_non_finite(tensor.as(ElementType::bfloat16));
  }
}

}  // namespace

NonFinite find_non_finite(const Tensor& tensor) {
  NonFinite found;
  if (!has_non_finite(tensor)) return found;
  std::int64_t position = 0;
  for (const double element : tensor.to_reals()) {
    if (!found.any()) found.first = position++;
    if (std::isnan(element)) {
      ++found.nans;
    } else if (std::isinf(element)) {
      ++found.infinities;
      found.has_positive_infinity |= element > 0;
    } else {
      found.rest_is_zero &= element == 0;
    }
  }
  return found;
}

std::string to_string(const NonFinite& found, const Tensor& tensor) {
  std::string_view kind = "NaN or infinity";
  if (found.nans == 0) kind = "infinity";
  if (found.infinities == 0) kind = "NaN";
  if (tensor.size() == 1) return std::string(kind);
  return fmt::format("{} in {} of {} elements, first at {}", kind, found.nans + found.infinities, tensor.size(),
                     index_text(tensor.extents(), found.first));
}

}  // namespace nir::checking
