#include "src/dialect/dialect.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <vector>

#include <fmt/ranges.h>
#include <nir/evaluator.hpp>
#include <nir/limits.hpp>
#include <nir/ops/enclosure.hpp>
#include <nir/ops/structure.hpp>
#include <nir/traversal.hpp>

#include "nir/rules/definition.hpp"
#include "nir/rules/inference.hpp"
#include "nir/rules/signature.hpp"
#include "nir/splice.hpp"
#include "src/dialect/formulas.hpp"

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

void check_signature(const Dialect& dialect, const Row& row, const CallData& data, const Values& operands) {
  const Signature signature = Signature::parse({.signature = row.signature, .where = row.where});
  std::vector<const Facts*> facts;
  for (const Value operand : operands) facts.push_back(operand ? &operand.info() : nullptr);
  while (!facts.empty() && facts.back() == nullptr) facts.pop_back();
  Inference node(Inference::Stage::building, facts, data.result_types.size());
  signature.check_counts(node);
  for (std::size_t i = 0; i < facts.size(); ++i) {
    require(facts[i] != nullptr || signature.input_at(i)->count == Signature::Count::optional, Fault::operands,
            "operand {} is missing", i);
    if (facts[i]) expect_allowed(dialect, *signature.input_at(i), facts[i]->type.element);
  }
  signature.bind_types(node);
  for (std::size_t i = 0; i < data.result_types.size(); ++i) {
    const ElementType bound = node.results()[i].type.element;
    require(bound == ElementType::unknown || bound == data.result_types[i], Fault::type,
            "result {} must be {}, but is declared {}", i, bound, data.result_types[i]);
    expect_allowed(dialect, signature.outputs[std::min(i, signature.outputs.size() - 1)], data.result_types[i]);
  }
}

void check_results(const CallData& data, const Values& results) {
  require(results.size() == data.result_types.size(), Fault::operands, "it gives {} results, but has {}",
          results.size(), data.result_types.size());
  for (const auto& [result, declared] : std::views::zip(results, data.result_types)) {
    require(result.type().element == declared, Fault::type, "its result is {}, but is declared {}", result.type(),
            declared);
  }
}

bool is_enclosure(const Graph& /*graph*/, const Node& node) {
  return node.op.is<op::Noise>() || node.op.is<op::Enclosed>();
}

std::optional<Values> as_evaluated(Builder& /*builder*/, const Graph& graph, const Node& node, const Values& copies) {
  if (!is_enclosure(graph, node)) return {};
  return Values{copies[node.inputs.front().index]};
}

}  // namespace

Tensor Operands::constant(std::size_t operand) const {
  const Facts& known = (*this)[operand].info();
  // If it is made of sizes, the message says how to fix them.
  if (known.contents) std::ranges::for_each(*known.contents, known_size);
  require(known.constant.has_value(), Fault::unsupported, "operand {} must be a constant", operand);
  return *known.constant;
}

Extents Operands::integers(std::size_t operand) const {
  const Tensor tensor = constant(operand);
  require(tensor.size() <= limits::folded_elements, Fault::limit, "operand {} is past the limit of {} entries", operand,
          limits::folded_elements);
  return tensor.to_integers();
}

Extents Operands::integers(std::size_t operand, std::size_t count) const {
  Extents values = integers(operand);
  require(values.size() == count, Fault::shape, "operand {} must have {} elements, but is {}", operand, count,
          (*this)[operand].type());
  return values;
}

Dims Operands::sizes(std::size_t operand, std::size_t count) const {
  const std::shared_ptr<const Dims> contents = (*this)[operand].info().contents;
  return contents && contents->size() == count ? *contents : to_dims(integers(operand, count));
}

Op Use::ir_operator() const { return Op::make(*find_schema("", words(row.ir).front())); }

Values one_to_one(const Use& use) { return {use[0].builder->add(use.ir_operator(), use.operands)}; }

const Row* Dialect::find(std::string_view name) const {
  const auto row = std::ranges::find(rows, name, &Row::name);
  return row == rows.end() ? nullptr : &*row;
}

Values add_operator(Builder& builder, const Dialect& dialect, const Row& row, const CallData& data,
                    const Values& operands) {
  check_signature(dialect, row, data, operands);
  const BodyRecipe body = [&](Builder& /*scope*/, const Values& inputs) {
    Use use{{operands}, row, data, data.options};
    for (auto input = inputs.begin(); Value& operand : use.operands) {
      if (operand) operand = *input++;
    }
    Values results = row.to_ir(use);
    check_results(data, results);
    return results;
  };
  const op::Call call{.domain = std::string(dialect.domain), .name = std::string(row.name), .encoded = encode(data)};
  return builder.add_node(call, operands, {.outputs = data.result_types.size(), .bodies = {body}});
}

bool is_dialect_call(const Op& op) { return op.is<op::Call>() && is_call_data(op.as<op::Call>()->encoded); }

std::optional<CallData> call_data_of(const Op& op, const Dialect& dialect) {
  const auto* call = op.as<op::Call>();
  return call && call->domain == dialect.domain ? decode(call->encoded) : std::nullopt;
}

bool holds_within(const Graph& graph, const Node& node, bool (*test)(const Graph&, const Node&)) {
  bool holds = test(graph, node);
  for (const Body& body : node.bodies) {
    visit_nodes(*body.graph, [&](const Graph& owner, const Node& inner) { holds = holds || test(owner, inner); });
  }
  return holds;
}

Graph without_enclosures(const Graph& graph) {
  const auto has_one = [&](const Node& node) { return holds_within(graph, node, is_enclosure); };
  if (std::ranges::none_of(graph.nodes(), has_one)) return graph;
  const Graph bypassed = rewritten(graph, fold_constants, {.rewrite = as_evaluated});
  // Only bodies lose their unused nodes: the graph's own have names that a user may ask for.
  const auto pruned = [](Builder& builder, const Graph&, const Node& node, const Values& copies) {
    return node.bodies.empty() ? std::nullopt : std::optional(copy_node(builder, node, copies, {.drop_unused = true}));
  };
  return rewritten(bypassed, fold_constants, {.rewrite = pruned});
}

}  // namespace nir::dialect
