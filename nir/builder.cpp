#include <algorithm>
#include <utility>

#include <nir/builder.hpp>
#include <nir/ops/structure.hpp>

#include "nir/fault.hpp"
#include "nir/rules/inference.hpp"
#include "nir/scope.hpp"

namespace nir {
namespace {

Node draft(Scope& scope, Op op, const Values& inputs, std::size_t outputs, std::string name) {
  Node node{.op = std::move(op), .outputs = std::vector<ValueId>(outputs), .name = std::move(name)};
  node.inputs.reserve(inputs.size());
  for (const Value input : inputs) node.inputs.push_back(scope.local(input));
  while (!node.inputs.empty() && !node.inputs.back()) node.inputs.pop_back();
  return node;
}

Values values_of(Builder& builder, const std::vector<ValueId>& ids) {
  Values values;
  values.reserve(ids.size());
  for (const ValueId id : ids) values.push_back({.builder = &builder, .id = id});
  return values;
}

std::string line_of(std::source_location caller) {
  const std::string_view path = caller.file_name();
  return fmt::format("{}:{}", path.substr(path.find_last_of('/') + 1), caller.line());
}

}  // namespace

const ValueInfo& Value::info() const {
  require(builder != nullptr, Fault::operands, "an omitted operand has no type");
  return builder->graph()[id];
}

Builder::Builder(BuilderOptions options) : scope_(std::make_unique<Scope>(std::move(options))) {}

Builder::Builder(Scope& parent, bool may_fail, bool iterates)
    : scope_(std::make_unique<Scope>(parent, may_fail, iterates)) {}

Builder::~Builder() = default;

Value Builder::input(std::string name, Type type) {
  check_element_count(type);
  const Value input{.builder = this, .id = scope_->add_input({.type = std::move(type)})};
  this->name(input, std::move(name));
  return input;
}

Value Builder::constant(Tensor tensor, std::string name) {
  const Value constant = add(op::Constant{std::move(tensor)}, {});
  this->name(constant, std::move(name));
  return constant;
}

Value Builder::add(const Op& op, const Values& inputs, std::string name, std::source_location caller) {
  return add_node(op, inputs, {.name = std::move(name)}, caller).front();
}

Values Builder::add_node(const Op& op, const Values& inputs, NodeOptions options, std::source_location caller) {
  Node node = draft(*scope_, op, inputs, options.outputs, options.name);
  node.provenance = options.provenance;
  try {
    return values_of(*this, scope_->add(std::move(node), options.bodies));
  } catch (const Error& error) {
    // The line is of use to a program's author, who is told by the exception, and not to the reader of a report.
    const bool blames_line = options.name.empty() && !scope_->options().on_fault;
    return add_fault(blames_line ? error.at(line_of(caller), op.name()) : error, std::string(op.name()), inputs,
                     std::move(options));
  }
}

Values Builder::add_fault(const Error& error, std::string op_name, const Values& inputs, NodeOptions options) {
  const auto& on_fault = scope_->options().on_fault;
  if (!on_fault) throw error.at(options.name, op_name);
  on_fault(error.at(options.name, op_name));
  Node node = draft(*scope_, op::Invalid{std::move(op_name)}, inputs, options.outputs, std::move(options.name));
  return values_of(*this, scope_->append(std::move(node), std::vector<Facts>(options.outputs)));
}

void Builder::name(Value value, std::string name) {
  if (value.builder != this || name.empty()) return;
  std::vector<std::string>& names = scope_->graph().parts_->values.at(value.id.index).names;
  if (names.empty() || (names.front() != name && names.back() != name)) names.push_back(std::move(name));
}

void Builder::output(std::string name, Value value, Type declared) {
  require(static_cast<bool>(value), Fault::operands, "output \"{}\" has no value", name);
  const ValueId id = scope_->local(value);
  scope_->graph().parts_->outputs.emplace_back(std::move(name), id, std::move(declared));
}

const Graph& Builder::graph() const { return scope_->graph(); }

Graph Builder::finish() { return scope_->finish(); }

}  // namespace nir
