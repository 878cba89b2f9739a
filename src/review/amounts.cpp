#include <algorithm>
#include <cmath>
#include <string>

#include <nir/cost.hpp>

#include "nir/polynomial.hpp"
#include "src/review/activations.hpp"

namespace nir {
namespace {

double quotient(double a, double b) { return b == 0 ? 0 : std::floor(a / b); }
Dim quotient(const Dim& a, const Dim& b) { return a / b; }

// Works out a known amount in doubles or in dimensions, with `value_of(name)` for each symbol.
template <class Number>
Number substituted(const Dim& amount, const auto& value_of) {
  using std::max;
  using std::min;
  const auto factor_of = [&](const Atom& atom) -> Number {
    if (atom.kind == Atom::Kind::symbol) return value_of(atom.name);
    const auto left = substituted<Number>(atom.left, value_of);
    const auto right = substituted<Number>(atom.right, value_of);
    if (atom.kind == Atom::Kind::quotient) return quotient(left, right);
    return atom.kind == Atom::Kind::minimum ? min(left, right) : max(left, right);
  };
  Number sum = 0;
  for (const Summand& term : Polynomial::terms_of(amount)) {
    auto product = static_cast<Number>(term.coefficient);
    for (const auto& factor : term.factors) product = product * factor_of(*factor);
    sum = sum + product;
  }
  return sum;
}

}  // namespace

std::optional<double> estimate(const Dim& amount) {
  if (amount.is_unknown()) return std::nullopt;
  return std::max(0.0, substituted<double>(amount, [](const std::string&) { return double{assumed_size}; }));
}

Dim review::with_larger_symbols(const Dim& amount) {
  if (amount.is_unknown()) return amount;
  return substituted<Dim>(amount, [](const std::string& name) { return Dim::symbol(name) + 1; });
}

}  // namespace nir
