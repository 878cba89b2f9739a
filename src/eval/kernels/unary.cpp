#include <cmath>

#include <nir/ops/unary.hpp>

#include "src/eval/compute/scalar.hpp"
#include "src/eval/elementwise.hpp"

namespace nir {
namespace {

constexpr auto sign = []<class T>(T x) { return scalar::is_nan(x) ? x : static_cast<T>((T{0} < x) - (x < T{0})); };

template <auto predicate>
constexpr auto test_floats = [](const auto& op, Invocation& call) {
  Tensor result = call.allocate();
  const Tensor& given = call.input(0);
  const Tensor operand = bit_width(given.element_type()) == 8 ? given.as(ElementType::float32) : given;
  dispatch_floats(operand.element_type(), [&]<class T>() {
    map_elements<bool, T>(result, [op](T x) { return apply_formula<predicate>(op, x); }, operand);
  });
};

constexpr auto is_infinite = [](const op::IsInf& test, auto x) {
  return std::isinf(x) && (x < 0 ? test.detect_negative : test.detect_positive);
};

}  // namespace

void add_unary_kernels(KernelTable& table) {
  table.add<on_numbers<scalar::magnitude>, op::Abs>(Operands::wide);
  table.add<on_numbers<scalar::negate>, op::Neg>(Operands::wide);
  table.add<on_numbers<sign>, op::Sign>(Operands::wide);
  table.add<on_floats<[](auto x) { return 1 / x; }>, op::Reciprocal>();
  table.add<on_floats<[](auto x) { return std::sqrt(x); }>, op::Sqrt>();
  table.add<on_elementary<Elementary::exp>, op::Exp>();
  table.add<on_elementary<Elementary::log>, op::Log>();
  table.add<on_elementary<Elementary::erf>, op::Erf>();
  table.add<on_floats<[](auto x) { return std::ceil(x); }>, op::Ceil>();
  table.add<on_floats<[](auto x) { return std::floor(x); }>, op::Floor>();
  table.add<on_floats<[](auto x) { return std::nearbyint(x); }>, op::Round>();
  table.add<on_floats<[](auto x) { return std::sin(x); }>, op::Sin>();
  table.add<on_floats<[](auto x) { return std::cos(x); }>, op::Cos>();
  table.add<on_floats<[](auto x) { return std::tan(x); }>, op::Tan>();
  table.add<on_floats<[](auto x) { return std::asin(x); }>, op::Asin>();
  table.add<on_floats<[](auto x) { return std::acos(x); }>, op::Acos>();
  table.add<on_floats<[](auto x) { return std::atan(x); }>, op::Atan>();
  table.add<on_floats<[](auto x) { return std::sinh(x); }>, op::Sinh>();
  table.add<on_floats<[](auto x) { return std::cosh(x); }>, op::Cosh>();
  table.add<on_elementary<Elementary::tanh>, op::Tanh>();
  table.add<on_floats<[](auto x) { return std::asinh(x); }>, op::Asinh>();
  table.add<on_floats<[](auto x) { return std::acosh(x); }>, op::Acosh>();
  table.add<on_floats<[](auto x) { return std::atanh(x); }>, op::Atanh>();
  table.add<test_floats<[](auto x) { return std::isnan(x); }>, op::IsNaN>();
  table.add<test_floats<is_infinite>, op::IsInf>();
  table.add<on_types<[](bool x) { return !x; }, bool>, op::Not>();
  table.add<on_types<[](auto x) { return ~x; }, std::int32_t, std::int64_t, std::uint64_t>, op::BitwiseNot>(
      Operands::wide);
}

}  // namespace nir
