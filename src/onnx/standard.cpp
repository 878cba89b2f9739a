#include "src/onnx/standard.hpp"

#include <algorithm>
#include <exception>
#include <stdexcept>

#include <onnx/defs/parser.h>

#include "nir/fault.hpp"
#include "src/onnx/opsets.hpp"
#include "src/onnx/types.hpp"

namespace nir::onnx {
namespace {

using proto::OpSchema;

// One version of an operator may have a body for each of several opsets. They all mean the same.
proto::FunctionProto body_of(const OpSchema& schema, const proto::NodeProto& node,
                             const std::vector<proto::TypeProto>& types) {
  if (!schema.HasContextDependentFunction()) return *schema.GetFunction(schema.function_opset_versions().back());
  proto::FunctionProto function;
  if (!schema.BuildContextDependentFunction(proto::FunctionBodyBuildContextImpl(node, types), function,
                                            schema.context_dependent_function_opset_versions().back())) {
    throw std::invalid_argument("the standard does not define it for these attributes and operands");
  }
  return function;
}

// Such as "seq(tensor(float))".
std::string standard_name(const Type& type) {
  if (type.kind == Type::Kind::sequence) return fmt::format("seq({})", standard_name(*type.inner));
  if (type.kind == Type::Kind::optional) return fmt::format("optional({})", standard_name(*type.inner));
  const std::string& element = proto::PrimitiveTypeNameMap::ToString(static_cast<std::int32_t>(type.element));
  if (type.kind == Type::Kind::map) return fmt::format("map({},{})", element, standard_name(*type.inner));
  return fmt::format("tensor({})", element);
}

void check_operand_types(const OpSchema& schema, const std::vector<Type>& operands) {
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const OpSchema::FormalParameter& parameter = parameter_at(schema.inputs(), i);
    require(!operands[i].is_known() || accepts(parameter, operands[i]), Fault::type, "the operand {} cannot be {}",
            parameter.GetName(), operands[i]);
  }
}

}  // namespace

const OpSchema* standard_schema(const std::string& domain, const std::string& name, std::int64_t version) {
  if (!is_standard_domain(domain)) return nullptr;
  return proto::OpSchemaRegistry::Schema(name, static_cast<int>(std::min(version, newest_opset)), domain);
}

const OpSchema::FormalParameter& parameter_at(const std::vector<OpSchema::FormalParameter>& parameters,
                                              std::size_t position) {
  return parameters.at(std::min(position, parameters.size() - 1));
}

bool accepts(const OpSchema::FormalParameter& parameter, const Type& type) {
  const std::string name = standard_name(type);
  return std::ranges::any_of(parameter.GetTypes(), [&](const std::string* allowed) { return *allowed == name; });
}

bool is_standard_function(const std::string& domain, const std::string& name, std::int64_t version) {
  const OpSchema* schema = standard_schema(domain, name, version);
  return schema != nullptr && (schema->HasFunction() || schema->HasContextDependentFunction());
}

proto::FunctionProto standard_function(const proto::NodeProto& node, std::int64_t version,
                                       const std::vector<Type>& operands) {
  const OpSchema& schema = *standard_schema(node.domain(), node.op_type(), version);
  std::vector<proto::TypeProto> types(operands.size());
  for (std::size_t i = 0; i < operands.size(); ++i) write_type(operands[i], types[i]);
  try {
    schema.Verify(node);
    check_operand_types(schema, operands);
    proto::FunctionProto function = body_of(schema, node, types);
    for (const auto& [name, attribute] : schema.attributes()) {
      if (attribute.default_value.has_type()) *function.add_attribute_proto() = attribute.default_value;
    }
    return function;
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    reject(Fault::attribute, "{}", error.what());
  }
}

}  // namespace nir::onnx
