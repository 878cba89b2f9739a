#include "src/verify/lower/rules.hpp"

#include <algorithm>

#include <nir/ops/ml.hpp>
#include <nir/ops/shape.hpp>
#include <nir/ops/structure.hpp>
#include <nir/support.hpp>

#include "nir/expansions/expansion.hpp"
#include "nir/rules/signature.hpp"
#include "src/verify/lower/cuts.hpp"
#include "src/verify/lower/sequences.hpp"

namespace nir {

const lowering::Rule* lowering::find_rule(const Schema& schema) {
  for (const std::span<const Rule> rules :
       {elementwise_rules(), curve_rules(), logic_rules(), normalization_rules(), recurrent_rules(), product_rules(),
        convolution_rules(), interpolation_rules(), reduction_rules(), quantized_rules(), quantized_product_rules(),
        quantized_microsoft_rules(), enclosure_rules(), feature_rules(), forest_rules()}) {
    if (const auto rule = std::ranges::find(rules, &schema, &Rule::schema); rule != rules.end()) return &*rule;
  }
  return nullptr;
}

Verifiable verifiable(const KnownOperator& known) {
  const Schema* schema = known.schema;
  if (schema == nullptr) return known.is_function ? Verifiable::partly : Verifiable::no;
  if (schema == &op::Constant::schema || schema == &op::Shape::schema || schema == &op::Size::schema) {
    return Verifiable::yes;
  }
  if (!schema->bodies.empty() || lowering::takes_known_items(*schema)) return Verifiable::partly;
  if (const lowering::Rule* rule = lowering::find_rule(*schema)) {
    return rule->needs == lowering::Needs::nothing && rule->objection == nullptr ? Verifiable::yes : Verifiable::partly;
  }
  if (has_expansion(*schema) || schema == &op::ml::ZipMap::schema) return Verifiable::partly;
  if (schema->moves.empty()) return Verifiable::no;
  return std::ranges::all_of(Signature::parse(*schema).inputs, &Signature::Parameter::is_moved) ? Verifiable::yes
                                                                                                : Verifiable::partly;
}

}  // namespace nir
