#include "src/review/diff/weights.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace nir::review {
namespace {

bool holds_reals(const Tensor& tensor) {
  const ElementType type = tensor.element_type();
  return is_float(type) || is_integer(type) || type == ElementType::boolean;
}

bool are_same_bytes(std::span<const std::byte> first, std::span<const std::byte> second) {
  return first.size() == second.size() &&
         (first.empty() || std::memcmp(first.data(), second.data(), first.size()) == 0);
}

std::span<const std::byte> bytes_at(const Tensor& tensor, std::int64_t start, std::int64_t count) {
  const std::size_t width = byte_width(tensor.element_type());
  return tensor.unaligned_bytes().subspan(start * width, count * width);
}

std::vector<double> reals_at(const Tensor& tensor, std::int64_t start, std::int64_t count) {
  Tensor part = Tensor::uninitialized(tensor.element_type(), {count});
  std::ranges::copy(bytes_at(tensor, start, count), part.writable_bytes().begin());
  if (part.element_type() != ElementType::float32) return part.to_reals();
  const std::span<const float> floats = part.values<float>();
  return {floats.begin(), floats.end()};
}

double distance_between(double first, double second) {
  if (first == second || (std::isnan(first) && std::isnan(second))) return 0;
  return std::isnan(first - second) ? HUGE_VAL : std::abs(first - second);
}

}  // namespace

bool have_equal_bits(const Tensor& first, const Tensor& second) {
  if (first.element_type() != second.element_type() || first.extents() != second.extents()) return false;
  if (first.element_type() == ElementType::string) return first == second;
  return are_same_bytes(first.unaligned_bytes(), second.unaligned_bytes());
}

std::optional<WeightDelta> delta_between(const Tensor& first, const Tensor& second) {
  if (!holds_reals(first) || !holds_reals(second) || first.extents() != second.extents()) return std::nullopt;
  if (is_float(first.element_type()) != is_float(second.element_type())) return std::nullopt;
  // In parts that fit in the cache, since doubles take up to eight times the memory.
  constexpr std::int64_t part = 4096;
  const bool have_one_type = first.element_type() == second.element_type();
  WeightDelta delta{.elements = first.size()};
  double squares = 0;
  double own_squares = 0;
  for (std::int64_t start = 0; start < first.size(); start += part) {
    const std::int64_t count = std::min(part, first.size() - start);
    const std::vector<double> before = reals_at(first, start, count);
    const std::vector<double> after = reals_at(second, start, count);
    for (std::int64_t i = 0; i < count; ++i) {
      const double distance = distance_between(before[i], after[i]);
      // Doubles cannot tell large integers apart.
      const bool hides_a_change = distance == 0 && have_one_type && std::abs(before[i]) >= 0x1p53 &&
                                  !are_same_bytes(bytes_at(first, start + i, 1), bytes_at(second, start + i, 1));
      delta.changed += static_cast<std::int64_t>(distance != 0 || hides_a_change);
      delta.largest = std::max(delta.largest, distance);
      squares += distance * distance;
      own_squares += std::isfinite(before[i]) ? before[i] * before[i] : 0;
    }
  }
  delta.relative = squares == 0 ? 0 : std::sqrt(squares / own_squares);
  return delta;
}

}  // namespace nir::review
