#include "src/report/question.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/report/describe.hpp"
#include "src/report/text.hpp"

namespace nir::report {
namespace {

/// What keeps a question short.
constexpr std::size_t most_listed = 6;

std::vector<std::string> names_of_elements(const Graph& graph, std::span<const Output> tensors) {
  std::vector<std::string> names;
  for (const auto& [tensor, size] : std::views::zip(tensors, sizes_of(graph, tensors))) {
    for (std::size_t i = 0; i < size; ++i) {
      names.push_back(size == 1 ? tensor.name : fmt::format("{}[{}]", tensor.name, i));
    }
  }
  return names;
}

std::string listed(const auto& items, std::string_view separator, const auto& say) {
  std::vector<std::string> parts(std::from_range, items | std::views::take(most_listed) | std::views::transform(say));
  if (items.size() > most_listed) {
    parts.push_back(fmt::format("{} more", grouped(static_cast<std::int64_t>(items.size() - most_listed))));
  }
  return fmt::to_string(fmt::join(parts, separator));
}

class Wording {
 public:
  Wording(const Problem& problem, std::span<const std::string> features)
      : query_(problem.query), inputs_(input_names(problem, features)), outputs_(output_names(problem)) {
    for (const Monomial& product : query_.products) {
      std::vector<std::string> factors;
      for (const std::uint32_t input : product.inputs) factors.push_back(inputs_.at(input));
      for (const std::uint32_t output : product.outputs) factors.push_back(outputs_.at(output));
      outputs_.push_back(fmt::to_string(fmt::join(factors, " ")));
    }
  }

  std::string region() const {
    const std::vector<InputRange>& box = query_.regions.front().box;
    std::string text;
    if (query_.regions.size() > 1) {
      text = fmt::format("in one of {} boxes", grouped(std::ssize(query_.regions)));
    } else if (box.size() <= most_listed) {
      text = "with " + listed(std::views::iota(0UZ, box.size()), ", ", [&](std::size_t i) {
               return fmt::format("{} from {:.6g} to {:.6g}", inputs_.at(i), box[i].lower.rounded_down(),
                                  box[i].upper.rounded_down());
             });
    } else {
      const auto width = [](const InputRange& range) {
        return range.upper.rounded_down() - range.lower.rounded_down();
      };
      text = fmt::format("in a box in which {} of {} inputs vary, over up to {:.4g}",
                         grouped(std::ranges::count_if(box, std::identity(), width)), grouped(std::ssize(box)),
                         std::ranges::max(box | std::views::transform(width)));
    }
    if (query_.ball) text += ", and " + ball(*query_.ball);
    if (!query_.integers.empty()) text += ", with " + counted(std::ssize(query_.integers), "whole number");
    if (!query_.choices.empty()) text += ", that meets " + counted(std::ssize(query_.choices), "further disjunction");
    return text;
  }

  std::string behaviour() const {
    if (const std::optional<std::size_t> label = defended_class(query_)) {
      return fmt::format("another class scores at least as high as class {}", *label);
    }
    return listed(query_.regions.front().cases, "; or ", [&](const Case& conjunction) {
      if (conjunction.empty()) return std::string("nothing more is asked");
      return listed(conjunction, " and ", [&](std::uint32_t index) { return comparison(query_.constraints[index]); });
    });
  }

 private:
  static std::string ball(const Ball& ball) {
    const double limit = ball.limit.rounded_down();
    if (ball.norm == Norm::l0) return fmt::format("with at most {:.0f} of them changed", std::floor(limit));
    const int power = ball.norm == Norm::l2 ? 2 : 1;
    const bool is_round =
        std::ranges::all_of(ball.axes, [](const Ball::Axis& axis) { return axis.weight == Number(1.0); });
    return is_round ? fmt::format("within an L{} distance of {:.6g} from a point", power, std::pow(limit, 1.0 / power))
                    : fmt::format("within a weighted L{} ball", power);
  }

  // Each term goes to the side on which it is positive.
  std::string comparison(const Constraint& constraint) const {
    std::array<std::vector<std::string>, 2> sides;
    const auto add = [&](std::span<const Term> terms, std::span<const std::string> names) {
      for (const auto& [index, coefficient] : terms) {
        const double size = std::abs(coefficient.rounded_down());
        sides[coefficient.sign() < 0 ? 1 : 0].push_back(size == 1 ? names[index]
                                                                  : fmt::format("{:.6g} {}", size, names[index]));
      }
    };
    add(constraint.inputs, inputs_);
    add(constraint.outputs, outputs_);
    const bool is_reversed = sides[0].empty();
    if (is_reversed) std::swap(sides[0], sides[1]);
    const double bound = (is_reversed ? -1 : 1) * constraint.bound.rounded_down();
    if (bound != 0 || sides[1].empty()) sides[1].push_back(fmt::format("{:.6g}", bound + 0.0));
    return fmt::format("{} {}{} {}", listed(sides[0], " + ", std::identity()), is_reversed ? '>' : '<',
                       constraint.strict ? "" : "=", listed(sides[1], " + ", std::identity()));
  }

  const Query& query_;
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
};

}  // namespace

std::vector<std::string> input_names(const Problem& problem, std::span<const std::string> features) {
  if (features.size() == problem.network.input_size()) return {std::from_range, features};
  return names_of_elements(problem.graph, named_inputs(problem.graph));
}

std::vector<std::string> output_names(const Problem& problem) {
  std::vector<std::string> names = names_of_elements(problem.graph, problem.graph.outputs());
  names.resize(problem.network.output_size(), "output");
  return names;
}

std::optional<std::size_t> defended_class(const Query& query) {
  std::optional<std::size_t> label;
  for (const Region& region : query.regions) {
    if (region.cases.size() + 1 != query.output_size() || !query.products.empty()) return std::nullopt;
    for (const Case& conjunction : region.cases) {
      if (conjunction.size() != 1) return std::nullopt;
      const auto& [inputs, outputs, bound, strict, steps] = query.constraints[conjunction.front()];
      if (!inputs.empty() || outputs.size() != 2 || bound.sign() != 0 ||
          outputs[0].coefficient != -outputs[1].coefficient) {
        return std::nullopt;
      }
      const std::size_t own = outputs[outputs[0].coefficient.sign() > 0 ? 0 : 1].index;
      if (std::exchange(label, own).value_or(own) != own) return std::nullopt;
    }
  }
  return label;
}

std::string question_in_words(const Problem& problem, std::span<const std::string> features) {
  if (problem.query.regions.empty()) return "The query's bounds contradict each other, so it asks about no input.";
  const Wording wording(problem, features);
  return fmt::format("Is there an input {}, for which {}?", wording.region(), wording.behaviour());
}

}  // namespace nir::report
