#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include <nir/query.hpp>

#include "src/vnnlib/formula.hpp"

namespace nir::vnnlib {

/// Gives each product of variables a variable of its own, so that a polynomial is a sum like any other.
class Monomials {
 public:
  /// The product of two sums, multiplied out but not collected.
  std::vector<Summand> multiply(std::span<const Summand> left, std::span<const Summand> right);

  /// Itself, unless it is a product.
  std::vector<Variable> factors_of(Variable variable) const;

  /// Puts the products that the query's constraints use into it, numbered on from its outputs.
  void move_into(Query& query) &&;

 private:
  Variable product(Variable left, Variable right);

  std::map<std::vector<Variable>, std::uint32_t> positions_;
  std::vector<const std::vector<Variable>*> factors_;  // By position. Sorted, and repeated for a power.
  Budget budget_;
};

}  // namespace nir::vnnlib
