#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "src/review/diff/terms.hpp"

namespace nir::review {

// Something of the first model, and its like of the second.
template <class T>
using Both = std::array<T, 2>;

// Which terms of two models stand for each other. It is a guess, and decides only how briefly changes are told: each
// pair is then compared exactly. Constants have no partners, since they are compared as operands.
struct Matching {
  std::vector<Both<TermId>> pairs;
  // By term. One that stands for several equal nodes may be the partner of several.
  Both<std::vector<TermId>> partners;

  bool has_partner(std::size_t side, TermId term) const { return partners[side][term] != no_term; }
  bool are_paired(Both<TermId> terms) const {
    return partners[0][terms[0]] == terms[1] || partners[1][terms[1]] == terms[0];
  }
};

// `outputs` are those that correspond.
Matching match_terms(const Both<Terms>& models, std::span<const Both<Edge>> outputs);

}  // namespace nir::review
