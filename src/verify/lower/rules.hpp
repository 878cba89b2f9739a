#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "src/verify/lower/step.hpp"

namespace nir::lowering {

/// Which operands of an operator must be constants for its rule.
enum class Needs : std::uint8_t {
  nothing,
  two_variables,      ///< All but two.
  constant_rest,      ///< All but the first.
  exact_rest,         ///< All but the first, and without rounding.
  stored_parameters,  ///< All but the quantized data. See quantized.hpp.
};

/// How an operator's first result is written in layers.
struct Rule {
  const Schema* schema = nullptr;
  Elements (*lower)(const Step&) = nullptr;
  Needs needs = Needs::nothing;
  /// What else keeps a node from this rule, or nothing.
  std::string (*objection)(const Graph&, const Node&) = nullptr;
  /// In place of `lower`, for all its results.
  std::vector<Elements> (*lower_all)(const Step&) = nullptr;
  bool takes_any_number = false;  ///< Whether it is exact for integers and truth values too.
};

std::span<const Rule> elementwise_rules();
std::span<const Rule> curve_rules();
std::span<const Rule> logic_rules();
std::span<const Rule> normalization_rules();
std::span<const Rule> recurrent_rules();
std::span<const Rule> product_rules();
std::span<const Rule> convolution_rules();
std::span<const Rule> interpolation_rules();
std::span<const Rule> reduction_rules();
std::span<const Rule> quantized_rules();
std::span<const Rule> quantized_product_rules();
std::span<const Rule> quantized_microsoft_rules();
std::span<const Rule> enclosure_rules();

/// Null if there is none.
const Rule* find_rule(const Schema& schema);

/// Any operator that only moves data, by running it on the positions of its operands' elements.
std::vector<Elements> lower_movement(const Step& step);

}  // namespace nir::lowering
