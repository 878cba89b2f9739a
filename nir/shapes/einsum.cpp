#include "nir/shapes/einsum.hpp"

#include <algorithm>
#include <string>

#include "nir/fault.hpp"

namespace nir {
namespace {

constexpr std::string_view ellipsis = "...";

std::size_t letter_count(std::string_view term) {
  return term.size() - (term.contains(ellipsis) ? ellipsis.size() : 0);
}

EinsumEquation::Labels labels_of(std::string_view term, std::size_t ellipsis_rank) {
  EinsumEquation::Labels labels;
  const std::size_t dots = term.find(ellipsis);
  for (std::size_t i = 0; i < term.size(); ++i) {
    if (i == dots) {
      for (std::size_t axis = ellipsis_rank; axis-- > 0;) labels.push_back(EinsumEquation::first_ellipsis_label + axis);
      i += ellipsis.size() - 1;
      continue;
    }
    const char letter = term[i];
    require((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'), Fault::attribute,
            "a term holds letters and at most one ellipsis, but one is \"{}\"", term);
    labels.push_back(static_cast<std::size_t>(letter));
  }
  return labels;
}

// The ellipsis, and then the letters that occur once, in order.
std::string implicit_result(std::string_view terms) {
  std::string result(ellipsis);
  for (char letter = 'A'; letter <= 'z'; ++letter) {
    if (std::ranges::count(terms, letter) == 1) result += letter;
  }
  return result;
}

}  // namespace

EinsumEquation::EinsumEquation(std::string_view text, std::span<const std::size_t> ranks) {
  std::string equation(text);
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  const std::string terms = equation.substr(0, arrow);
  const auto term_count = static_cast<std::size_t>(std::ranges::count(terms, ',')) + 1;
  require(term_count == ranks.size(), Fault::attribute, "the equation \"{}\" has {} terms, but there are {} operands",
          text, term_count, ranks.size());

  std::size_t ellipsis_rank = 0;
  std::string_view rest = terms;
  for (const std::size_t rank : ranks) {
    const std::string_view term = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(rest.size(), term.size() + 1));
    const std::size_t unnamed = rank - std::min(rank, letter_count(term));
    operands.push_back(labels_of(term, unnamed));
    require(operands.back().size() == rank, Fault::shape, "the term \"{}\" does not fit an operand of rank {}", term,
            rank);
    ellipsis_rank = std::max(ellipsis_rank, unnamed);
  }

  const std::string result_term = arrow == std::string::npos ? implicit_result(terms) : equation.substr(arrow + 2);
  result = labels_of(result_term, ellipsis_rank);
  for (const char letter : result_term) {
    require(letter == '.' || (terms.contains(letter) && std::ranges::count(result_term, letter) == 1), Fault::attribute,
            "the result's '{}' must be in an operand, and only once in the result: \"{}\"", letter, text);
  }
}

}  // namespace nir
