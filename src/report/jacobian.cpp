#include "src/report/jacobian.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "src/report/digits.hpp"

namespace nir::report {

std::string summary(const NamedJacobian& named, const Style& style) {
  constexpr std::size_t most_rows = 60;
  constexpr std::array words{"constant", "never falls", "never rises", "rises and falls", "not known"};
  const Jacobian& jacobian = named.jacobian;
  std::vector<Row> rows;
  if (jacobian.outputs * jacobian.inputs <= most_rows) {
    rows.push_back({{"derivative of", Tone::strong},
                    {"by", Tone::strong},
                    right("lower", Tone::strong),
                    right("upper", Tone::strong),
                    {"as the input rises", Tone::strong}});
    for (std::size_t at = 0; at < jacobian.ranges.lower.size(); ++at) {
      const Trend trend = jacobian.trend(at / jacobian.inputs, at % jacobian.inputs);
      rows.push_back({{named.outputs[at / jacobian.inputs]},
                      {named.inputs[at % jacobian.inputs]},
                      right(digits_below(jacobian.ranges.lower[at], 5)),
                      right(digits_above(jacobian.ranges.upper[at], 5)),
                      {words.at(std::to_underlying(trend)), trend < Trend::both ? Tone::good : Tone::plain}});
    }
  } else {
    rows.push_back({{"inputs in which", Tone::strong}});
    for (const char* word : words) rows.front().push_back(right(word, Tone::strong));
    for (std::size_t output = 0; output < std::min(jacobian.outputs, most_rows); ++output) {
      std::array<std::int64_t, words.size()> counts{};
      for (std::size_t input = 0; input < jacobian.inputs; ++input) {
        ++counts.at(std::to_underlying(jacobian.trend(output, input)));
      }
      rows.push_back({{named.outputs[output]}});
      for (const std::int64_t count : counts) rows.back().push_back(right(grouped(count)));
    }
    for (Row& row : rows) row.emplace_back();
  }
  return table(rows, style) +
         fmt::format("Lipschitz constant, over the reals: at most {} in the L2 norm, and {} in the largest change\n",
                     digits_above(jacobian.lipschitz_l2, 5), digits_above(jacobian.lipschitz_infinity, 5));
}

Json describe(const NamedJacobian& named) {
  const Jacobian& jacobian = named.jacobian;
  const auto matrix = [&](const auto& entry) {
    return Json::array_of(std::views::iota(0UZ, jacobian.outputs), [&](std::size_t output) {
      return Json::array_of(std::views::iota(0UZ, jacobian.inputs),
                            [&](std::size_t input) { return entry(output, input); });
    });
  };
  const auto of = [&](const std::vector<double>& values) {
    return matrix([&](std::size_t output, std::size_t input) { return values[(output * jacobian.inputs) + input]; });
  };
  return Json::Object{{"outputs", named.outputs},
                      {"inputs", named.inputs},
                      {"lower", of(jacobian.ranges.lower)},
                      {"upper", of(jacobian.ranges.upper)},
                      {"trends", matrix([&](std::size_t output, std::size_t input) {
                         return to_string(jacobian.trend(output, input));
                       })},
                      {"lipschitz_l2", jacobian.lipschitz_l2},
                      {"lipschitz_infinity", jacobian.lipschitz_infinity}};
}

}  // namespace nir::report
