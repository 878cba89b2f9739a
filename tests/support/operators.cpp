#include "tests/support/operators.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include <fmt/ranges.h>

#include "nir/rules/definition.hpp"

namespace nir {

void PrintTo(const Tensor& tensor, std::ostream* out) {
  *out << to_string(tensor.type());
  if (tensor.element_type() == ElementType::string) {
    *out << fmt::to_string(tensor.values<std::string_view>());
  } else if (tensor.element_type() != ElementType::complex64 && tensor.element_type() != ElementType::complex128) {
    *out << fmt::to_string(tensor.to_reals());
  }
}

namespace test {
namespace {

Dim parse_dim(std::string_view text) {
  if (text == "?") return {};
  return std::isdigit(text.front()) != 0 ? Dim(std::stoll(std::string(text))) : Dim::symbol(text);
}

std::string_view after(std::string_view text, char bracket) {
  text.remove_suffix(1);
  return text.substr(text.find(bracket) + 1);
}

}  // namespace

Type type(std::string_view text) {
  if (text.starts_with("sequence<")) return Type::sequence(type(after(text, '<')));
  if (text.starts_with("optional<")) return Type::optional(type(after(text, '<')));
  const ElementType element = element_type_named(text.substr(0, text.find('['))).value_or(ElementType::unknown);
  EXPECT_NE(element, ElementType::unknown) << text;
  if (text.ends_with("[...]")) return Type::tensor(element);
  Dims dims;
  for (const std::string_view dim : words(after(text, '['), ',')) dims.push_back(parse_dim(dim));
  return Type::tensor(element, dims);
}

std::string infer(const Op& op, const std::vector<Operand>& operands, std::size_t outputs) {
  Builder builder;
  Values inputs;
  for (const Operand& operand : operands) {
    if (operand.constant) {
      inputs.push_back(builder.constant(*operand.constant));
    } else {
      inputs.push_back(operand.type.empty() ? Value{} : builder.input({}, type(operand.type)));
    }
  }
  try {
    std::vector<std::string> types;
    for (const Value result : builder.add_node(op, inputs, {.outputs = outputs})) {
      types.push_back(to_string(result.type()));
    }
    return fmt::to_string(fmt::join(types, ", "));
  } catch (const Error& error) {
    return fmt::format("{}: {}", error.diagnostics().front().code, error.diagnostics().front().message);
  }
}

Tensor run(const Op& op, const std::vector<std::optional<Tensor>>& operands) { return evaluate(op, operands).front(); }

namespace {

// NOLINTNEXTLINE(readability-identifier-naming): the macro derives a class name from this one.
MATCHER_P2(has_elements_near, expected, tolerance, "is near " + testing::PrintToString(expected)) {
  return arg.type() == expected.type() &&
         std::ranges::equal(arg.to_reals(), expected.to_reals(), [&](double got, double wanted) {
           return got == wanted || std::abs(got - wanted) <= tolerance || (std::isnan(got) && std::isnan(wanted));
         });
}

}  // namespace

testing::Matcher<Tensor> is_near(const Tensor& expected, double tolerance) {
  return has_elements_near(expected, tolerance);
}

}  // namespace test
}  // namespace nir
