#include "nir/expansions/expansion.hpp"

#include <algorithm>

#include <nir/expressions.hpp>

namespace nir {
namespace {

const Expansion* find_expansion(const Schema& schema) {
  for (const std::span<const Expansion> family :
       {feature_expansions(), fused_expansions(), model_expansions(), qonnx_expansions()}) {
    if (const auto row = std::ranges::find(family, &schema, &Expansion::schema); row != family.end()) return &*row;
  }
  return nullptr;
}

}  // namespace

bool has_expansion(const Schema& schema) { return find_expansion(schema) != nullptr; }

Values add_expansion(const Op& op, const Values& operands) {
  const Expansion* expansion = find_expansion(op.schema());
  const auto is_ranked = [](Value operand) { return !operand || (operand.type().is_known() && operand.type().shape); };
  return expansion != nullptr && std::ranges::all_of(operands, is_ranked) ? expansion->build(op, operands) : Values();
}

std::optional<Graph> expansion_of(const Op& op, std::span<const std::optional<Facts>> operands) {
  Builder builder{BuilderOptions{}};
  Values values;
  for (const std::optional<Facts>& operand : operands) {
    Value& value = values.emplace_back();
    if (!operand) continue;
    value = builder.input({}, operand->type);
    if (operand->constant) value = builder.constant(operand->constant->as(operand->type.element));
  }
  const Values results = add_expansion(op, values);
  if (results.empty()) return {};
  for (std::size_t i = 0; i < results.size(); ++i) builder.output(std::to_string(i), results[i]);
  return builder.finish();
}

Value converted(Value x, ElementType to) { return x.type().element == to ? x : cast(x, to); }

}  // namespace nir
