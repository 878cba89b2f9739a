#include "src/vnnlib/monomials.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <nir/limits.hpp>

namespace nir::vnnlib {
namespace {

/// Outputs may still be declared while products are read, so these start past every possible output.
constexpr auto first_product = static_cast<std::uint32_t>(limits::query_entries);

/// A summand with its exact coefficient, or a new product, takes as much room as this many entries of a query.
constexpr std::size_t entries_per_summand = 16;

}  // namespace

std::vector<Variable> Monomials::factors_of(Variable variable) const {
  if (variable.index < first_product) return {variable};
  return *factors_[variable.index - first_product];
}

Variable Monomials::product(Variable left, Variable right) {
  if (left.side == Side::constant) return right;
  if (right.side == Side::constant) return left;
  std::vector<Variable> factors;
  std::ranges::merge(factors_of(left), factors_of(right), std::back_inserter(factors));
  budget_.spend(factors.size());
  const auto [entry, is_new] = positions_.try_emplace(std::move(factors), static_cast<std::uint32_t>(factors_.size()));
  if (is_new) factors_.push_back(&entry->first);
  return {.side = Side::output, .index = first_product + entry->second};
}

std::vector<Summand> Monomials::multiply(std::span<const Summand> left, std::span<const Summand> right) {
  budget_.spend(left.size() * right.size() * entries_per_summand);
  std::vector<Summand> sum;
  for (const Summand& first : left) {
    for (const Summand& second : right) {
      sum.push_back({.variable = product(first.variable, second.variable),
                     .coefficient = first.coefficient * second.coefficient});
    }
  }
  return sum;
}

void Monomials::move_into(Query& query) && {
  if (factors_.empty()) return;
  std::map<std::uint32_t, std::uint32_t> final_index;
  for (const Constraint& constraint : query.constraints) {
    for (const Term& term : constraint.outputs) {
      if (term.index >= first_product) final_index.emplace(term.index, 0);
    }
  }
  auto next = static_cast<std::uint32_t>(query.output_size());
  for (auto& [provisional, index] : final_index) {
    index = next++;
    Monomial& monomial = query.products.emplace_back();
    for (const Variable factor : *factors_[provisional - first_product]) {
      (factor.side == Side::input ? monomial.inputs : monomial.outputs).push_back(factor.index);
    }
  }
  for (Constraint& constraint : query.constraints) {
    for (Term& term : constraint.outputs) {
      if (term.index >= first_product) term.index = final_index[term.index];
    }
  }
}

}  // namespace nir::vnnlib
