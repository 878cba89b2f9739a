#include <algorithm>

#include <nir/ops/control.hpp>
#include <nir/ops/shape.hpp>
#include <nir/ops/structure.hpp>
#include <nir/support.hpp>

#include "nir/rules/signature.hpp"
#include "src/verify/lower/plan.hpp"

namespace nir {

Verifiable verifiable(const KnownOperator& known) {
  const Schema* schema = known.schema;
  if (schema == nullptr) return known.is_function ? Verifiable::partly : Verifiable::no;
  if (schema == &op::Constant::schema || schema == &op::Shape::schema || schema == &op::Size::schema) {
    return Verifiable::yes;
  }
  if (schema == &op::If::schema) return Verifiable::partly;
  if (const lowering::Rule* rule = lowering::find_rule(*schema)) {
    return rule->needs == lowering::Needs::nothing && rule->objection == nullptr ? Verifiable::yes : Verifiable::partly;
  }
  if (schema->moves.empty()) return Verifiable::no;
  return std::ranges::all_of(Signature::parse(*schema).inputs, &Signature::Parameter::is_moved) ? Verifiable::yes
                                                                                                : Verifiable::partly;
}

}  // namespace nir
