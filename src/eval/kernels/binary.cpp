#include <cmath>
#include <functional>
#include <limits>

#include <nir/ops/binary.hpp>

#include "src/eval/compute/broadcast.hpp"
#include "src/eval/compute/scalar.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

// Rejects a zero, and tells a -1, by which the least integer cannot be divided in hardware.
template <std::integral T>
bool is_safe_divisor(T dividend, T divisor) {
  require(divisor != 0, Fault::value, "the integer {} is divided by zero", dividend);
  return std::cmp_not_equal(divisor, -1);
}

constexpr auto divide = []<class T>(T a, T b) -> T {
  if constexpr (std::integral<T>) {
    if (!is_safe_divisor(a, b)) return scalar::negate(a);
  }
  return a / b;
};

constexpr auto truncated_remainder = []<class T>(T a, T b) -> T {
  if constexpr (std::integral<T>) {
    return is_safe_divisor(a, b) ? a % b : 0;
  } else {
    return std::fmod(a, b);
  }
};

constexpr auto floored_remainder = []<class T>(T a, T b) -> T {
  const T remainder = truncated_remainder(a, b);
  return remainder != 0 && (remainder < T{0}) != (b < T{0}) ? remainder + b : remainder;
};

// The operands are unsigned, even where they have been widened to int32.
template <bool leftwards>
constexpr auto shift = []<class T>(T x, T bits) -> T {
  const auto pattern = scalar::wrapping(x);
  if (std::cmp_greater_equal(bits, std::numeric_limits<decltype(pattern)>::digits)) return 0;
  return static_cast<T>(leftwards ? pattern << bits : pattern >> bits);
};

// Combines the operands from left to right.
template <auto combine, class... Types>
void fold(Invocation& call) {
  if (call.input_count() == 1) {
    call.set(0, call.data(0));
    return;
  }
  Tensor result = call.arranged(call.allocate_in_place(2));
  dispatch<Types...>(result.element_type(), [&]<class T>() {
    for (std::size_t i = 1; i < call.input_count(); ++i) {
      map_elements<T, T, T>(result, combine, i == 1 ? call.arranged(0) : result, call.arranged(i));
    }
  });
}

template <auto combine>
constexpr auto on_two_numbers = fold<combine, float, double, std::int32_t, std::int64_t, std::uint64_t>;
template <auto combine>
constexpr auto on_integers = fold<combine, std::int32_t, std::int64_t, std::uint64_t>;

void run_mod(const op::Mod& mod, Invocation& call) {
  (mod.fmod ? on_two_numbers<truncated_remainder> : on_integers<floored_remainder>)(call);
}

void run_bit_shift(const op::BitShift& op, Invocation& call) {
  (op.direction == op::ShiftDirection::left ? on_integers<shift<true>> : on_integers<shift<false>>)(call);
}

void run_mean(Invocation& call) {
  Tensor result = call.allocate();
  broadcast_into(result, call.input(0));
  dispatch_floats(result.element_type(), [&]<class T>() {
    for (std::size_t i = 1; i < call.input_count(); ++i) {
      map_elements<T, T, T>(result, scalar::add, result, call.input(i));
    }
    map_elements<T, T, T>(result, divide, result, Tensor::scalar(static_cast<T>(call.input_count())));
  });
}

// By squaring. A negative exponent gives a fraction, which is rounded towards zero.
std::int64_t integer_power(std::int64_t base, std::int64_t exponent, bool is_exponent_signed) {
  if (is_exponent_signed && exponent < 0) {
    require(base != 0, Fault::value, "the integer 0 is raised to the negative power {}", exponent);
    if (base != 1 && base != -1) return 0;
  }
  std::int64_t power = 1;
  for (std::uint64_t bits = scalar::wrapping(exponent); bits != 0; bits /= 2) {
    if (bits % 2 == 1) power = scalar::multiply(power, base);
    base = scalar::multiply(base, base);
  }
  return power;
}

template <class T>
void raise_reals(Tensor& result, const Tensor& base, const Tensor& exponent) {
  const T only_exponent = exponent.size() == 1 ? exponent.values<T>().front() : 0;
  if (only_exponent == 2) {
    map_elements<T, T, T>(result, scalar::multiply, base, base);
  } else if (only_exponent == 3) {
    map_elements<T, T>(result, [](double x) { return x * x * x; }, base);
  } else {
    map_elements<T, T, T>(result, [](T x, T y) { return std::pow(x, y); }, base, exponent);
  }
}

void run_pow(Invocation& call) {
  using enum ElementType;
  const Tensor& base = call.input(0);
  const Tensor& exponent = call.input(1);
  ElementType type = float64;
  if (base.element_type() == float32 && exponent.element_type() == float32) type = float32;
  if (is_integer(base.element_type()) && is_integer(exponent.element_type())) type = int64;

  Tensor result = call.scratch(type, call.output_extents());
  if (type == int64) {
    const auto power = [is_signed = !is_unsigned(exponent.element_type())](std::int64_t x, std::int64_t y) {
      return integer_power(x, y, is_signed);
    };
    map_elements<std::int64_t, std::int64_t, std::int64_t>(result, power, base.as(type), exponent.as(type));
  } else {
    dispatch_floats(type, [&]<class T>() { raise_reals<T>(result, base.as(type), exponent.as(type)); });
  }
  call.set(0, result.as(call.output_type()));
}

// With `first` at 1 the operands change places, so that one loop serves both < and >.
template <class Relation, std::size_t first, class... OtherTypes>
void compare(Invocation& call) {
  Tensor result = call.allocate();
  dispatch<float, double, std::int32_t, std::int64_t, std::uint64_t, OtherTypes...>(
      call.input(0).element_type(),
      [&]<class T>() { map_elements<bool, T, T>(result, Relation(), call.input(first), call.input(1 - first)); });
}

void run_where(Invocation& call) {
  Tensor result = call.allocate();
  dispatch_width(result.element_type(), [&]<class T>() {
    const auto choose = [](std::uint8_t condition, T x, T y) { return condition != 0 ? x : y; };
    map_elements<T, std::uint8_t, T, T>(result, choose, call.input(0), call.input(1), call.input(2));
  });
}

}  // namespace

void add_binary_kernels(KernelTable& table) {
  table.add<on_two_numbers<scalar::add>, op::Add, op::Sum>(Operands::wide);
  table.add<on_two_numbers<scalar::subtract>, op::Sub>(Operands::wide);
  table.add<on_two_numbers<scalar::multiply>, op::Mul>(Operands::wide);
  table.add<on_two_numbers<divide>, op::Div>(Operands::wide);
  table.add<on_two_numbers<scalar::minimum>, op::Min>(Operands::wide);
  table.add<on_two_numbers<scalar::maximum>, op::Max>(Operands::wide);
  table.add<run_mod, op::Mod>(Operands::wide);
  table.add<run_pow, op::Pow>();
  table.add<run_mean, op::Mean>();
  table.add<compare<std::equal_to<>, 0, bool, std::string_view>, op::Equal>(Operands::wide);
  table.add<compare<std::less<>, 0>, op::Less>(Operands::wide);
  table.add<compare<std::less<>, 1>, op::Greater>(Operands::wide);
  table.add<compare<std::less_equal<>, 0>, op::LessOrEqual>(Operands::wide);
  table.add<compare<std::less_equal<>, 1>, op::GreaterOrEqual>(Operands::wide);
  table.add<fold<std::bit_and<>{}, bool>, op::And>();
  table.add<fold<std::bit_or<>{}, bool>, op::Or>();
  table.add<fold<std::bit_xor<>{}, bool>, op::Xor>();
  table.add<on_integers<std::bit_and<>{}>, op::BitwiseAnd>(Operands::wide);
  table.add<on_integers<std::bit_or<>{}>, op::BitwiseOr>(Operands::wide);
  table.add<on_integers<std::bit_xor<>{}>, op::BitwiseXor>(Operands::wide);
  table.add<run_bit_shift, op::BitShift>(Operands::wide);
  table.add<run_where, op::Where>(Operands::stored);
}

}  // namespace nir
