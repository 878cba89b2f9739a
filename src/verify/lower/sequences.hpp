#pragma once

#include <optional>

#include <nir/builder.hpp>

namespace nir::lowering {

/// Whether the operator is one of those on sequences, which are lowered if the items are known.
bool takes_known_items(const Schema& schema);

/// The items of a sequence that a SequenceConstruct or a SequenceEmpty gives.
std::optional<Values> items_of(Value sequence);

/// The result of an operator on sequences, as such a sequence or as computed from its items. Nothing for any other
/// operator, or if the items or a position are not known.
std::optional<Value> on_known_items(Builder& builder, const Op& op, const Values& operands);

}  // namespace nir::lowering
