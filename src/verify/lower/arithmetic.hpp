#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "src/verify/lower/rules.hpp"

// Element-wise arithmetic on lists of equal length, from which rules are composed.
namespace nir::lowering {

/// The elements that each element of a result is made from.
using Groups = std::vector<Elements>;

enum class Extreme : std::int8_t { least = -1, greatest = 1 };

struct Summand {
  std::span<const Element> elements;
  double weight = 1;
};

/// `sum(weight * elements) + constant`
Elements combine(Assembler& assembler, std::initializer_list<Summand> summands, double constant = 0);

Elements multiply(Assembler& assembler, std::span<const Element> left, std::span<const Element> right);

/// The values, give or take this share of the magnitudes of some others.
Elements with_error_of(Assembler& assembler, std::span<const Element> values, std::span<const Element> others,
                       double share);

/// `yes` where the condition is one, and `no` where it is zero.
Elements select(Assembler& assembler, std::span<const Element> condition, std::span<const Element> yes,
                std::span<const Element> no);

/// For an activation with one parameter, which is the same for all.
Elements activate_with(Assembler& assembler, std::span<const Element> elements, Curve curve, double parameter);

Elements constants(std::size_t count, double value);

/// `constant` plus each group's sum.
Elements sum_each(Assembler& assembler, const Groups& groups, double constant = 0);

Elements mean_each(Assembler& assembler, const Groups& groups);

/// The least or the greatest element of each group.
Elements extreme_each(Assembler& assembler, Groups groups, Extreme extreme);

/// In normalization.cpp, beside the softmax.
Elements log_sum_exp(Assembler& assembler, const Groups& groups);

/// The members of all groups, one group after another.
Elements joined(const Groups& groups);

/// Groups of the same sizes as `like`, of elements in the order of `joined`.
Groups regrouped(std::span<const Element> elements, const Groups& like);

/// Each group's one element, once for each member of that group in `like`.
Elements repeated(std::span<const Element> one_each, const Groups& like);

/// The lines along one axis of a tensor, in the order of a result that lacks the axis.
Groups lines_along(std::span<const Element> elements, const Extents& extents, std::size_t axis);

/// The tensor whose lines these are, joined.
Elements from_lines(std::span<const Element> lines, const Extents& extents, std::size_t axis);

}  // namespace nir::lowering
