#include "src/dialect/dialect.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <vector>

#include <fmt/ranges.h>
#include <nir/expressions.hpp>
#include <nir/limits.hpp>
#include <nir/ops/structure.hpp>

#include "nir/rules/definition.hpp"
#include "nir/rules/inference.hpp"
#include "nir/rules/signature.hpp"

namespace nir::dialect {
namespace {

// Other types come with extensions, which the tables do not list in full.
Fault fault_for(const Dialect& dialect, ElementType type) {
  using enum ElementType;
  const bool is_basic = std::ranges::contains(std::array{boolean, int8, int32, float32}, type);
  return dialect.is_specified && is_basic ? Fault::type : Fault::unsupported;
}

void expect_allowed(const Dialect& dialect, const Signature::Parameter& parameter, ElementType type) {
  if (parameter.accepts(Type::tensor(type))) return;
  reject(fault_for(dialect, type), "{} must be {}, but is {}", parameter.name,
         fmt::to_string(fmt::join(words(parameter.allowed_text, '|'), " or ")), type);
}

void check_signature(const Dialect& dialect, const Row& row, const Instance& instance, const Values& operands) {
  const Signature signature = Signature::parse({.signature = row.signature, .where = row.where});
  std::vector<const Facts*> facts;
  for (const Value operand : operands) facts.push_back(operand ? &operand.info() : nullptr);
  while (!facts.empty() && facts.back() == nullptr) facts.pop_back();
  Inference node(Inference::Stage::building, facts, instance.result_types.size());
  signature.check_counts(node);
  for (std::size_t i = 0; i < facts.size(); ++i) {
    require(facts[i] != nullptr || signature.input_at(i)->count == Signature::Count::optional, Fault::operands,
            "operand {} is missing", i);
    if (facts[i]) expect_allowed(dialect, *signature.input_at(i), facts[i]->type.element);
  }
  signature.bind_types(node);
  for (std::size_t i = 0; i < instance.result_types.size(); ++i) {
    const ElementType bound = node.results()[i].type.element;
    require(bound == ElementType::unknown || bound == instance.result_types[i], Fault::type,
            "result {} must be {}, but is declared {}", i, bound, instance.result_types[i]);
    expect_allowed(dialect, signature.outputs[std::min(i, signature.outputs.size() - 1)], instance.result_types[i]);
  }
}

void check_results(const Instance& instance, const Values& results) {
  require(results.size() == instance.result_types.size(), Fault::operands, "it gives {} results, but has {}",
          results.size(), instance.result_types.size());
  for (const auto& [result, declared] : std::views::zip(results, instance.result_types)) {
    require(result.type().element == declared, Fault::type, "its result is {}, but is declared {}", result.type(),
            declared);
  }
}

}  // namespace

Tensor Use::constant(std::size_t operand) const {
  const std::optional<Tensor> known = (*this)[operand].info().constant;
  require(known.has_value(), Fault::unsupported, "operand {} must be a constant", operand);
  return *known;
}

Extents Use::integers(std::size_t operand) const {
  const Tensor tensor = constant(operand);
  require(tensor.size() <= limits::folded_elements, Fault::limit, "operand {} is past the limit of {} entries", operand,
          limits::folded_elements);
  return tensor.to_integers();
}

Extents Use::integers(std::size_t operand, std::size_t count) const {
  Extents values = integers(operand);
  require(values.size() == count, Fault::shape, "operand {} must have {} elements, but is {}", operand, count,
          (*this)[operand].type());
  return values;
}

Op Use::ir_operator() const { return Op::make(*find_schema("", words(row.ir).front())); }

Values same_meaning(const Use& use) { return {use[0].builder->add(use.ir_operator(), use.operands)}; }

const Row* Dialect::find(std::string_view name) const {
  const auto row = std::ranges::find(rows, name, &Row::name);
  return row == rows.end() ? nullptr : &*row;
}

Values add_operator(Builder& builder, const Dialect& dialect, const Row& row, const Instance& instance,
                    const Values& operands) {
  check_signature(dialect, row, instance, operands);
  const BodyRecipe body = [&](Builder& /*scope*/, const Values& inputs) {
    Use use{row, instance, instance.options, operands};
    for (auto input = inputs.begin(); Value& operand : use.operands) {
      if (operand) operand = *input++;
    }
    Values results = row.meaning(use);
    check_results(instance, results);
    return results;
  };
  const op::Call call{
      .domain = std::string(dialect.domain), .name = std::string(row.name), .encoded = encode(instance)};
  return builder.add_node(call, operands, {.outputs = instance.result_types.size(), .bodies = {body}});
}

bool is_dialect_call(const Op& op) { return op.is<op::Call>() && is_instance(op.as<op::Call>()->encoded); }

std::optional<Instance> instance_of(const Op& op, const Dialect& dialect) {
  const auto* call = op.as<op::Call>();
  return call && call->domain == dialect.domain ? decode(call->encoded) : std::nullopt;
}

}  // namespace nir::dialect
