// Tensor::as. Elements pass in blocks through a 64-bit type that holds them exactly, which takes a loop for each type
// rather than one for each pair.
#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <limits>

#include <nir/tensor.hpp>

#include "nir/fault.hpp"
#include "nir/minifloat.hpp"

namespace nir {
namespace {

bool is_minifloat(ElementType type) { return is_float(type) && bit_width(type) < 32; }

bool is_real_number(ElementType type) { return is_float(type) || is_integer(type) || type == ElementType::boolean; }

// Calls `function<T>()` with the C++ type that stores one element.
template <class Function>
void with_storage_of(ElementType type, const Function& function) {
  const auto is_stored_as = [&]<class T>() {
    if (std::floating_point<T> || std::same_as<T, bool>) return type == element_type_of<T>;
    return byte_width(type) == sizeof(T) && std::is_signed_v<T> == (is_integer(type) && !is_unsigned(type));
  };
  [&]<class... Types>() {
    static_cast<void>(
        ((is_stored_as.template operator()<Types>() && (function.template operator()<Types>(), true)) || ...));
  }.template operator()<float, double, bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                        std::uint16_t, std::uint32_t, std::uint64_t>();
}

template <class To, class From>
To convert(From value) {
  if constexpr (std::floating_point<From> && std::integral<To> && !std::same_as<To, bool>) {
    using Widest = std::conditional_t<std::same_as<To, std::uint64_t>, std::uint64_t, std::int64_t>;
    constexpr Widest highest = std::numeric_limits<Widest>::max();
    if (std::isnan(value)) return 0;
    if (value >= static_cast<From>(highest)) return static_cast<To>(highest);
    if (value >= 0) return static_cast<To>(static_cast<Widest>(value));
    return static_cast<To>(static_cast<std::int64_t>(std::max(value, -0x1p63)));
  } else {
    return static_cast<To>(value);
  }
}

template <class Wide>
void load(const Tensor& from, std::size_t offset, std::span<Wide> block) {
  const ElementType type = from.element_type();
  with_storage_of(type, [&]<class T>() {
    const std::span<const T> values = from.values<T>().subspan(offset, block.size());
    if constexpr (std::floating_point<Wide> && std::unsigned_integral<T> && sizeof(T) <= 2) {
      std::ranges::transform(values, block.begin(), [&](T bits) { return decode_minifloat(type, bits); });
    } else if constexpr (std::floating_point<Wide> == std::floating_point<T>) {
      std::ranges::copy(values, block.begin());
    }
  });
}

// Keeps the low bits of an integer that is narrower than its byte.
void wrap_to_width(Tensor& tensor) {
  const int spare = 8 - bit_width(tensor.element_type());
  const bool extends_sign = !is_unsigned(tensor.element_type());
  for (std::uint8_t& element : tensor.writable<std::uint8_t>()) {
    const auto raised = static_cast<std::uint8_t>(element << spare);
    element = static_cast<std::uint8_t>(extends_sign ? static_cast<std::int8_t>(raised) >> spare : raised >> spare);
  }
}

template <class Wide>
void store(std::span<Wide> block, Tensor& to, std::size_t offset) {
  const ElementType type = to.element_type();
  with_storage_of(type, [&]<class T>() {
    const std::span<T> values = to.writable<T>().subspan(offset, block.size());
    if (std::unsigned_integral<T> && sizeof(T) <= 2 && is_minifloat(type)) {
      std::ranges::transform(block, values.begin(), [&](Wide value) {
        return static_cast<T>(encode_minifloat(type, static_cast<double>(value), sizeof(T) == 1));
      });
    } else {
      std::ranges::transform(block, values.begin(), [](Wide value) { return convert<T>(value); });
    }
  });
}

template <class Wide>
void convert_through(const Tensor& from, Tensor& to) {
  std::array<Wide, 512> buffer;
  const auto size = static_cast<std::size_t>(from.size());
  for (std::size_t offset = 0; offset < size; offset += buffer.size()) {
    const std::span<Wide> block(buffer.data(), std::min(buffer.size(), size - offset));
    load(from, offset, block);
    store(block, to, offset);
  }
}

template <class T>
std::vector<T> to_vector(const Tensor& tensor) {
  const Tensor converted = tensor.as(element_type_of<T>);
  const std::span<const T> values = converted.values<T>();
  return {values.begin(), values.end()};
}

}  // namespace

Tensor Tensor::as(ElementType type) const {
  if (type == element_type()) return *this;
  require(is_real_number(element_type()) && is_real_number(type), Fault::type, "{} cannot be converted to {}",
          element_type(), type);
  Tensor converted = uninitialized(type, extents());
  if (is_float(element_type())) {
    convert_through<double>(*this, converted);
  } else if (element_type() == ElementType::uint64) {
    convert_through<std::uint64_t>(*this, converted);
  } else {
    convert_through<std::int64_t>(*this, converted);
  }
  if (is_integer(type) && bit_width(type) < 8) wrap_to_width(converted);
  return converted;
}

std::vector<std::int64_t> Tensor::to_integers() const { return to_vector<std::int64_t>(*this); }

std::vector<double> Tensor::to_reals() const { return to_vector<double>(*this); }

}  // namespace nir
