#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/diagnostic.hpp>
#include <nir/vnnlib.hpp>

namespace nir {
namespace {

std::string literal(const Number& number) {
  if (number.sign() < 0) return fmt::format("(- {})", literal(-number));
  const std::string text = number.fraction();
  const std::size_t slash = text.find('/');
  if (slash == std::string::npos) return text + ".0";
  return fmt::format("(/ {}.0 {}.0)", text.substr(0, slash), text.substr(slash + 1));
}

std::string applied(std::string_view function, const std::vector<std::string>& operands, std::string_view if_none) {
  if (operands.empty()) return std::string(if_none);
  return operands.size() == 1 ? operands.front() : fmt::format("({} {})", function, fmt::join(operands, " "));
}

/// Each term goes to the side on which its coefficient is positive, so that a comparison reads `(<= Y_0 Y_1)`.
std::string comparison(const Constraint& constraint) {
  std::vector<std::string> left;
  std::vector<std::string> right;
  const auto add = [&](const std::vector<Term>& terms, char name) {
    for (const auto& [index, coefficient] : terms) {
      const Number size = coefficient.sign() < 0 ? -coefficient : coefficient;
      const std::string variable = fmt::format("{}_{}", name, index);
      (coefficient.sign() < 0 ? right : left)
          .push_back(size == Number(1) ? variable : fmt::format("(* {} {})", literal(size), variable));
    }
  };
  add(constraint.inputs, 'X');
  add(constraint.outputs, 'Y');
  if (constraint.bound.sign() != 0) right.push_back(literal(constraint.bound));
  return fmt::format("({} {} {})", constraint.strict ? "<" : "<=", applied("+", left, "0.0"),
                     applied("+", right, "0.0"));
}

std::vector<std::string> conditions_of(const Region& region, const Query& query) {
  std::vector<std::string> conditions;
  for (std::size_t i = 0; i < region.box.size(); ++i) {
    const InputRange& range = region.box[i];
    conditions.push_back(fmt::format("({} X_{} {})", range.lower_strict ? ">" : ">=", i, literal(range.lower)));
    conditions.push_back(fmt::format("({} X_{} {})", range.upper_strict ? "<" : "<=", i, literal(range.upper)));
  }
  std::vector<std::string> cases;
  for (const Case& conjunction : region.cases) {
    if (conjunction.empty()) return conditions;
    std::vector<std::string> comparisons;
    for (const std::uint32_t index : conjunction) comparisons.push_back(comparison(query.constraints.at(index)));
    cases.push_back(fmt::format("(and {})", fmt::join(comparisons, " ")));
  }
  conditions.push_back(fmt::format("(or {})", fmt::join(cases, " ")));
  return conditions;
}

}  // namespace

std::string format_query(const Query& query) {
  if (!query.products.empty() || query.ball || !query.choices.empty() || query.regions.empty()) {
    throw Error(Failure::unsupported, "unsupported-query",
                "a query with products, a ball or choices, or without a region, cannot be written");
  }
  std::string text;
  for (std::size_t i = 0; i < query.input_size(); ++i) {
    text += fmt::format("(declare-const X_{} {})\n", i, std::ranges::binary_search(query.integers, i) ? "Int" : "Real");
  }
  for (std::size_t i = 0; i < query.output_size(); ++i) text += fmt::format("(declare-const Y_{} Real)\n", i);
  std::vector<std::string> assertions;
  for (const Region& region : query.regions) {
    std::vector<std::string> conditions = conditions_of(region, query);
    if (query.regions.size() > 1) conditions = {fmt::format("(and {})", fmt::join(conditions, " "))};
    assertions.append_range(conditions);
  }
  if (query.regions.size() > 1) assertions = {fmt::format("(or {})", fmt::join(assertions, "\n  "))};
  for (const std::string& assertion : assertions) text += fmt::format("(assert {})\n", assertion);
  return text;
}

}  // namespace nir
