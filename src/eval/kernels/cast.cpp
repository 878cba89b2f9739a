#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include <nir/ops/cast.hpp>

#include "nir/minifloat.hpp"
#include "src/eval/compute/broadcast.hpp"
#include "src/eval/compute/conversion.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

template <class T>
std::optional<T> parse(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const char* const end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

double parse_real(std::string_view text) {
  const std::optional<double> value = parse<double>(text);
  if (!value) reject(Fault::value, "\"{}\" is no number within the range of float64", printable(text));
  return *value;
}

// Integers are read as such, since float64 would round the large ones.
std::int64_t parse_integer(std::string_view text) {
  if (const auto value = parse<std::int64_t>(text)) return *value;
  if (const auto value = parse<std::uint64_t>(text)) return static_cast<std::int64_t>(*value);
  return Tensor::scalar(parse_real(text)).to_integers().front();
}

template <class T>
Tensor parse_all(const Tensor& strings, T (*parse_one)(std::string_view)) {
  Tensor numbers = Tensor::uninitialized(element_type_of<T>, strings.extents());
  std::ranges::transform(strings.values<std::string_view>(), numbers.writable<T>().begin(), parse_one);
  return numbers;
}

// A float gets the fewest digits that read back as the same number, and no exponent.
template <class T>
std::string print(T x) {
  if constexpr (std::integral<T>) {
    return std::to_string(x);
  } else {
    if (std::isnan(x)) return "NaN";
    if (std::isinf(x)) return x > 0 ? "INF" : "-INF";
    std::array<char, 400> text{};  // the least float64 has 324 places
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), x, std::chars_format::fixed).ptr};
  }
}

template <class T>
Tensor print_all(const Tensor& numbers) {
  const Tensor converted = numbers.as(element_type_of<T>);
  std::vector<std::string> strings;
  for (const T x : converted.values<T>()) strings.push_back(print(x));
  return Tensor::of_strings(numbers.extents(), std::move(strings));
}

Tensor to_strings(const Tensor& numbers) {
  const ElementType type = numbers.element_type();
  if (type == ElementType::float64) return print_all<double>(numbers);
  if (is_float(type)) return print_all<float>(numbers);
  return type == ElementType::uint64 ? print_all<std::uint64_t>(numbers) : print_all<std::int64_t>(numbers);
}

// A float8e8m0 is 2^(code - 127), or NaN for the last code. It has no sign.
std::uint8_t encode_power_of_two(double value, bool saturate, op::RoundMode mode) {
  constexpr int bias = 127;
  constexpr std::uint8_t not_a_number = 255;
  const double magnitude = std::abs(value);
  const double within_range = std::clamp(magnitude, 0x1p-127, 0x1p127);
  if (std::isnan(value) || (!saturate && within_range != magnitude)) return not_a_number;
  const int exponent = std::ilogb(within_range);
  const double significand = std::scalbn(within_range, -exponent);
  const bool rounds_up =
      (mode == op::RoundMode::up && significand > 1) || (mode == op::RoundMode::nearest && significand >= 1.5);
  return static_cast<std::uint8_t>(bias + exponent + (rounds_up ? 1 : 0));
}

Tensor to_float8(const Tensor& numbers, const op::Cast& cast) {
  Tensor result = Tensor::uninitialized(cast.to, numbers.extents());
  const auto encode = [cast](double x) -> std::uint16_t {
    if (cast.to == ElementType::float8e8m0) return encode_power_of_two(x, cast.saturate, cast.round_mode);
    return encode_minifloat(cast.to, x, cast.saturate);
  };
  map_elements<std::uint8_t, double>(result, encode, numbers.as(ElementType::float64));
  return result;
}

Tensor convert(Tensor input, const op::Cast& cast, BufferPool& buffers) {
  using enum ElementType;
  const ElementType from = input.element_type();
  if (from == cast.to) return input;
  if (cast.to == string) return to_strings(input);
  if (from == string) input = is_integer(cast.to) ? parse_all(input, parse_integer) : parse_all(input, parse_real);
  return is_float(cast.to) && bit_width(cast.to) == 8 ? to_float8(input, cast) : converted(input, cast.to, buffers);
}

constexpr auto run_cast = [](const auto& op, Invocation& call) {
  const op::Cast cast{.to = call.output_type(), .saturate = op.saturate, .round_mode = op.round_mode};
  call.set(0, convert(call.input(0), cast, call.buffers()));
};

void run_bit_cast(Invocation& call) {
  Tensor result = call.allocate();
  const ElementType to = result.element_type();
  Tensor bits = call.input(0);
  // What a narrow element leaves of its byte must be its sign or zero, as it is after a conversion between integers.
  if (bit_width(to) < 8 || to == ElementType::boolean) {
    const Tensor bytes = Tensor::view(ElementType::uint8, bits.extents(), bits.bytes(), nullptr);
    bits = bytes.as(is_float(to) ? ElementType::uint4 : to);
  }
  std::ranges::copy(bits.bytes(), result.writable_bytes().begin());
}

}  // namespace

void add_cast_kernels(KernelTable& table) {
  table.add<run_cast, op::Cast, op::CastLike>(Operands::stored);
  table.add<run_bit_cast, op::BitCast>(Operands::declared);
}

}  // namespace nir
