#include "nir/expansions/expansion.hpp"

#include <algorithm>

#include <nir/expressions.hpp>

namespace nir {
namespace {

const Expansion* find_expansion(const Schema& schema) {
  for (const std::span<const Expansion> family : {feature_expansions(), model_expansions(), qonnx_expansions()}) {
    if (const auto row = std::ranges::find(family, &schema, &Expansion::schema); row != family.end()) return &*row;
  }
  return nullptr;
}

}  // namespace

bool has_expansion(const Schema& schema) { return find_expansion(schema) != nullptr; }

std::optional<Graph> expansion_of(const Op& op, std::span<const Facts> operands) {
  const Expansion* expansion = find_expansion(op.schema());
  const auto is_ranked = [](const Facts& operand) { return operand.type.is_known() && operand.type.shape; };
  if (expansion == nullptr || !std::ranges::all_of(operands, is_ranked)) return {};
  Builder builder{BuilderOptions{}};
  Values values;
  for (const Facts& operand : operands) {
    const Value input = builder.input({}, operand.type);
    values.push_back(operand.constant ? builder.constant(operand.constant->as(operand.type.element)) : input);
  }
  const Values results = expansion->build(op, values);
  if (results.empty()) return {};
  for (std::size_t i = 0; i < results.size(); ++i) builder.output(std::to_string(i), results[i]);
  return builder.finish();
}

Value converted(Value x, ElementType to) { return x.type().element == to ? x : cast(x, to); }

}  // namespace nir
