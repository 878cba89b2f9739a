#include "src/onnx/draft.hpp"

#include <algorithm>

#include "nir/qualified_name.hpp"

namespace nir::onnx {
namespace {

const Schema& schema_of(std::string_view domain, std::string_view name) {
  const Schema* schema = find_schema(domain, name);
  if (schema == nullptr) reject(Fault::unsupported, "it needs the operator {}", qualified_name(domain, name));
  return *schema;
}

}  // namespace

std::optional<AttributeValue> Draft::take(std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  if (found == attributes.end()) return std::nullopt;
  AttributeValue value = std::move(found->value);
  attributes.erase(found);
  return value;
}

void Draft::set(std::string name, AttributeValue value) {
  attributes.push_back({.name = std::move(name), .value = std::move(value)});
}

void Draft::set_default(const std::string& name, AttributeValue value) {
  if (!std::ranges::contains(attributes, name, &Attribute::name)) set(name, std::move(value));
}

Value Draft::input(std::size_t position) const {
  require(position < inputs.size() && inputs[position], Fault::operands, "operand {} is missing", position + 1);
  return inputs[position];
}

void Draft::set_input(std::size_t position, Value value) {
  inputs.resize(std::max(inputs.size(), position + 1));
  inputs[position] = value;
}

Value Draft::add(std::string_view helper, const Values& operands, const std::vector<Attribute>& settings) const {
  return builder->add(Op::make(schema_of("", helper), settings), operands, fmt::format("{}/{}", options.name, helper));
}

Value Draft::integers(const std::vector<std::int64_t>& values) const { return builder->constant(Tensor::list(values)); }

Values Draft::finish() {
  Values results = builder->add_node(Op::make(schema_of(domain, op_type), attributes), inputs, options);
  if (adapt_results) adapt_results(results);
  return results;
}

}  // namespace nir::onnx
