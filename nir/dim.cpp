#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/dim.hpp>

#include "nir/polynomial.hpp"

namespace nir {
namespace {

constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t highest = std::numeric_limits<std::int64_t>::max();

// Far past `limits::tensor_bytes`, yet small enough to see that a slice "up to 2^63 - 1" ends at the size.
constexpr double largest_size = 0x1p40;

std::int64_t floor_div(std::int64_t a, std::int64_t b) {
  return (a / b) - static_cast<std::int64_t>(a % b != 0 && (a < 0) != (b < 0));
}

Dim quotient_atom(const Dim& a, const Dim& b) {
  if (a.is_unknown()) return {};
  const Range top = Polynomial::range_of(a);
  const Range bottom = Polynomial::range_of(b);
  Range range{.low = -HUGE_VAL, .high = HUGE_VAL};
  if (bottom.low == bottom.high && bottom.low > 0) {
    range = {.low = std::floor(top.low / bottom.low), .high = std::floor(top.high / bottom.low)};
  } else if (top.low >= 0 && bottom.low >= 0) {
    range = {.low = 0, .high = top.high};
  }
  return Polynomial::of({.kind = Atom::Kind::quotient, .left = a, .right = b, .range = range});
}

// Takes out what divides exactly and reduces the rest, so that equal quotients are written alike.
Dim divide_by_number(const Dim& dividend, std::int64_t divisor) {
  std::vector<Summand> whole;
  std::vector<Summand> rest;
  std::int64_t remainder = 0;
  std::int64_t common = divisor;
  for (Summand& term : Polynomial::terms_of(dividend)) {
    const std::int64_t excess = term.coefficient % divisor;
    if (term.factors.empty() || excess == 0) {
      remainder += excess < 0 ? excess + divisor : excess;
      whole.push_back({.factors = std::move(term.factors), .coefficient = floor_div(term.coefficient, divisor)});
    } else {
      common = std::gcd(common, excess);
      rest.push_back(std::move(term));
    }
  }
  Dim exact = Polynomial::sum(std::move(whole));
  if (rest.empty()) return exact;

  for (Summand& term : rest) term.coefficient /= common;
  const Dim top = Polynomial::sum(std::move(rest));
  remainder /= common;
  divisor /= common;
  // (x/a + r)/b is (x + r*a)/(a*b), which keeps a stack of strided layers short.
  const Atom* inner = Polynomial::atom_of(top);
  if (inner != nullptr && inner->kind == Atom::Kind::quotient && inner->right.number() > 0) {
    return exact + ((inner->left + (inner->right * remainder)) / (inner->right * divisor));
  }
  return exact + quotient_atom(top + remainder, divisor);
}

std::optional<Dim> divide_exactly(const Dim& dividend, const Summand& divisor) {
  if (divisor.coefficient <= 0) return std::nullopt;
  std::vector<Summand> terms = Polynomial::terms_of(dividend);
  for (Summand& term : terms) {
    if (term.coefficient % divisor.coefficient != 0) return std::nullopt;
    term.coefficient /= divisor.coefficient;
    for (const auto& factor : divisor.factors) {
      const auto same = std::ranges::find_if(term.factors, [&](const auto& own) { return own->key == factor->key; });
      if (same == term.factors.end()) return std::nullopt;
      term.factors.erase(same);
    }
  }
  return Polynomial::sum(std::move(terms));
}

Dim extreme(Atom::Kind kind, Dim a, Dim b) {
  if (a.is_unknown() || b.is_unknown()) return {};
  const bool is_minimum = kind == Atom::Kind::minimum;
  if (certainly_at_most(a, b)) return is_minimum ? a : b;
  if (certainly_at_most(b, a)) return is_minimum ? b : a;
  if (a.is_number() || (!b.is_number() && Polynomial::key_of(b) < Polynomial::key_of(a))) std::swap(a, b);
  const Range left = Polynomial::range_of(a);
  const Range right = Polynomial::range_of(b);
  const auto pick = [&](double x, double y) { return is_minimum ? std::min(x, y) : std::max(x, y); };
  const Range range{.low = pick(left.low, right.low), .high = pick(left.high, right.high)};
  return Polynomial::of({.kind = kind, .left = a, .right = b, .range = range});
}

double least_value(const Dim& dim) { return dim.is_unknown() ? -HUGE_VAL : Polynomial::range_of(dim).low; }

std::string as_operand(const Dim& dim) {
  const Atom* atom = Polynomial::atom_of(dim);
  const bool is_plain = dim.is_number() || (atom != nullptr && atom->kind != Atom::Kind::quotient);
  return is_plain ? to_string(dim) : fmt::format("({})", to_string(dim));
}

std::string atom_text(const Atom& atom) {
  if (atom.kind == Atom::Kind::symbol) return atom.name;
  if (atom.kind == Atom::Kind::quotient) return fmt::format("{}/{}", as_operand(atom.left), as_operand(atom.right));
  return fmt::format("{}({}, {})", atom.kind == Atom::Kind::minimum ? "min" : "max", to_string(atom.left),
                     to_string(atom.right));
}

// Without its sign. A quotient needs brackets beside any other factor, and after a leading minus.
std::string magnitude_of(const Summand& term, bool follows_minus) {
  std::vector<std::string> parts;
  const std::string digits = std::to_string(term.coefficient).substr(term.coefficient < 0 ? 1 : 0);
  if (digits != "1" || term.factors.empty()) parts.push_back(digits);
  const bool stands_alone = parts.empty() && term.factors.size() == 1 && !follows_minus;
  for (const auto& factor : term.factors) {
    const bool needs_brackets = factor->kind == Atom::Kind::quotient && !stands_alone;
    parts.push_back(needs_brackets ? fmt::format("({})", atom_text(*factor)) : atom_text(*factor));
  }
  return fmt::to_string(fmt::join(parts, "*"));
}

}  // namespace

Dim Dim::symbol(std::string_view name) {
  return Polynomial::of(
      {.kind = Atom::Kind::symbol, .name = std::string(name), .range = {.low = 0, .high = largest_size}});
}

std::optional<std::string_view> Dim::symbol_name() const {
  const Atom* atom = Polynomial::atom_of(*this);
  if (!atom || atom->kind != Atom::Kind::symbol) return std::nullopt;
  return atom->name;
}

bool Dim::operator==(const Dim& other) const {
  if (expression_ && other.expression_) return expression_->key == other.expression_->key;
  return expression_ == other.expression_ && number() == other.number();
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_unknown() || b.is_unknown()) return {};
  if (const auto x = a.number(), y = b.number(); x && y) {
    std::int64_t sum = 0;
    return __builtin_add_overflow(*x, *y, &sum) ? Dim() : sum;
  }
  std::vector<Summand> terms = Polynomial::terms_of(a);
  terms.append_range(Polynomial::terms_of(b));
  return Polynomial::sum(std::move(terms));
}

Dim operator-(const Dim& a, const Dim& b) { return a + -b; }

Dim operator-(const Dim& a) { return a * -1; }

Dim operator*(const Dim& a, const Dim& b) {
  if (const auto x = a.number(), y = b.number(); x && y) {
    std::int64_t product = 0;
    return __builtin_mul_overflow(*x, *y, &product) ? Dim() : product;
  }
  if (a == 0 || b == 0) return 0;
  if (a.is_unknown() || b.is_unknown()) return {};
  if (a == 1 || b == 1) return a == 1 ? b : a;
  std::vector<Summand> terms;
  for (const Summand& left : Polynomial::terms_of(a)) {
    for (Summand& right : Polynomial::terms_of(b)) {
      if (__builtin_mul_overflow(left.coefficient, right.coefficient, &right.coefficient)) return {};
      right.factors.append_range(left.factors);
      terms.push_back(std::move(right));
    }
  }
  return Polynomial::sum(std::move(terms));
}

Dim operator/(const Dim& a, const Dim& b) {
  if (a.is_unknown() || b.is_unknown() || b == 0) return {};
  if (b == 1 || b == -1) return a * b;
  if (const auto divisor = b.number()) {
    if (const auto dividend = a.number()) return floor_div(*dividend, *divisor);
    return *divisor > 0 ? divide_by_number(a, *divisor) : -a / -b;
  }
  if (a == b) return 1;
  const std::vector<Summand> divisor = Polynomial::terms_of(b);
  const std::optional<Dim> exact = divisor.size() == 1 ? divide_exactly(a, divisor.front()) : std::nullopt;
  return exact ? *exact : quotient_atom(a, b);
}

Dim ceil_div(const Dim& a, const Dim& b) { return !a.is_number() && b.number() > 0 ? (a + (b - 1)) / b : -(-a / b); }

Dim min(const Dim& a, const Dim& b) { return extreme(Atom::Kind::minimum, a, b); }

Dim max(const Dim& a, const Dim& b) { return extreme(Atom::Kind::maximum, a, b); }

bool certainly_equal(const Dim& a, const Dim& b) { return !a.is_unknown() && a == b; }

bool certainly_different(const Dim& a, const Dim& b) {
  return a != b && (certainly_less(a, b) || certainly_less(b, a));
}

bool certainly_less(const Dim& a, const Dim& b) {
  return a.is_number() && b.is_number() ? a.number() < b.number() : least_value(b - a) > 0;
}

bool certainly_at_most(const Dim& a, const Dim& b) {
  if (a.is_number() && b.is_number()) return a.number() <= b.number();
  return a == lowest || b == highest || least_value(b - a) >= 0;
}

std::string to_string(const Dim& dim) {
  if (dim.is_unknown()) return "?";
  std::string text;
  for (const Summand& term : Polynomial::terms_of(dim)) {
    const bool is_negative = term.coefficient < 0;
    const bool is_first = text.empty();
    if (!is_first) text += is_negative ? " - " : " + ";
    if (is_first && is_negative) text += '-';
    text += magnitude_of(term, is_first && is_negative);
  }
  return text;
}

Dims to_dims(const Extents& extents) { return {extents.begin(), extents.end()}; }

std::optional<Extents> to_extents(const Dims& dims) {
  Extents extents;
  extents.reserve(dims.size());
  for (const Dim& dim : dims) {
    const std::optional<std::int64_t> extent = dim.number();
    if (!extent) return std::nullopt;
    extents.push_back(*extent);
  }
  return extents;
}

Dim product(const Dims& dims) { return std::accumulate(dims.begin(), dims.end(), Dim(1), std::multiplies()); }

std::string to_string(const Dims& dims) {
  std::vector<std::string> parts;
  parts.reserve(dims.size());
  for (const Dim& dim : dims) parts.push_back(to_string(dim));
  return fmt::format("[{}]", fmt::join(parts, ","));
}

std::string to_string(const Extents& extents) { return fmt::format("[{}]", fmt::join(extents, ",")); }

}  // namespace nir
