#include "nir/polynomial.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/format.h>

namespace nir {
namespace {

// Without a limit, a chain of nodes could double an expression at each step.
constexpr std::size_t longest_key = 400;

// Doubles hold integers exactly up to here, and their sums too.
constexpr double exact_limit = 0x1p52;

Range outward(double low, double high) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  return {.low = low < -exact_limit ? -infinity : std::min(low, exact_limit),
          .high = high > exact_limit ? infinity : std::max(high, -exact_limit)};
}

Range exactly(std::int64_t number) { return outward(static_cast<double>(number), static_cast<double>(number)); }

Range times(Range a, Range b) {
  const auto multiply = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [low, high] =
      std::minmax({multiply(a.low, b.low), multiply(a.low, b.high), multiply(a.high, b.low), multiply(a.high, b.high)});
  return outward(low, high);
}

const std::string& key_of_atom(const std::shared_ptr<const Atom>& atom) { return atom->key; }

bool comes_before(const Summand& a, const Summand& b) {
  if (a.factors.size() != b.factors.size()) return a.factors.size() > b.factors.size();
  return std::ranges::lexicographical_compare(a.factors, b.factors, {}, key_of_atom, key_of_atom);
}

// Nothing if a coefficient overflows.
std::optional<std::vector<Summand>> collect(std::vector<Summand> terms) {
  for (Summand& term : terms) std::ranges::sort(term.factors, {}, key_of_atom);
  std::ranges::sort(terms, comes_before);
  std::vector<Summand> collected;
  for (Summand& term : terms) {
    if (collected.empty() || comes_before(collected.back(), term)) {
      collected.push_back(std::move(term));
    } else if (std::int64_t& total = collected.back().coefficient;
               __builtin_add_overflow(total, term.coefficient, &total)) {
      return std::nullopt;
    }
  }
  std::erase_if(collected, [](const Summand& term) { return term.coefficient == 0; });
  return collected;
}

}  // namespace

std::vector<Summand> Polynomial::terms_of(const Dim& dim) {
  return dim.expression_ ? dim.expression_->terms : std::vector<Summand>{{.factors = {}, .coefficient = dim.value_}};
}

Range Polynomial::range_of(const Dim& dim) { return dim.expression_ ? dim.expression_->range : exactly(dim.value_); }

std::string Polynomial::key_of(const Dim& dim) {
  return dim.expression_ ? dim.expression_->key : std::to_string(dim.value_);
}

Dim Polynomial::sum(std::vector<Summand> terms) {
  std::optional<std::vector<Summand>> collected = collect(std::move(terms));
  if (!collected) return {};
  if (collected->empty()) return 0;
  if (collected->front().factors.empty()) return collected->front().coefficient;

  Polynomial polynomial{.terms = std::move(*collected), .range = exactly(0)};
  for (const Summand& term : polynomial.terms) {
    Range range = exactly(term.coefficient);
    polynomial.key += fmt::format("{:+}", term.coefficient);
    for (const auto& factor : term.factors) {
      range = times(range, factor->range);
      polynomial.key += factor->key;
    }
    polynomial.range = outward(polynomial.range.low + range.low, polynomial.range.high + range.high);
  }
  if (polynomial.key.size() > longest_key) return {};
  Dim dim;
  dim.expression_ = std::make_shared<const Polynomial>(std::move(polynomial));
  return dim;
}

Dim Polynomial::of(Atom atom) {
  atom.key = atom.kind == Atom::Kind::symbol
                 ? fmt::format("${}:{}", atom.name.size(), atom.name)
                 : fmt::format("({}:{},{})", std::to_underlying(atom.kind), key_of(atom.left), key_of(atom.right));
  return sum({{.factors = {std::make_shared<const Atom>(std::move(atom))}, .coefficient = 1}});
}

const Atom* Polynomial::atom_of(const Dim& dim) {
  if (!dim.expression_ || dim.expression_->terms.size() != 1) return nullptr;
  const Summand& term = dim.expression_->terms.front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front().get() : nullptr;
}

}  // namespace nir
