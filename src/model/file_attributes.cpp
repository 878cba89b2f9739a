#include <cstddef>
#include <cstdint>
#include <variant>

#include <fmt/format.h>
#include <nir/file_attributes.hpp>
#include <nir/ops/structure.hpp>

#include "nir/contrib/contrib.hpp"
#include "nir/rules/signature.hpp"
#include "src/onnx/encoded_node.hpp"
#include "src/tflite/tflite.hpp"
#include "src/tosa/tosa.hpp"

namespace nir {
namespace {

Signature signature_of(const Op& op) {
  if (dialect::is_dialect_call(op)) {
    const dialect::Dialect& format = op.domain() == tosa::operators().domain ? tosa::operators() : tflite::operators();
    if (const dialect::Row* row = format.find(op.name())) {
      return Signature::parse({.signature = row->signature, .where = row->where});
    }
  }
  const contrib::Function* function = contrib::find_function(op.domain(), op.name());
  return Signature::parse(function != nullptr && function->build != nullptr ? function->schema : op.schema());
}

std::string role_at(const std::vector<Signature::Parameter>& parameters, std::size_t position) {
  if (parameters.empty()) return fmt::to_string(position);
  const std::size_t last = parameters.size() - 1;
  const bool repeats =
      parameters[last].count == Signature::Count::any || parameters[last].count == Signature::Count::one_or_more;
  if (position < last || (position == last && !repeats)) return std::string(parameters[position].name);
  return fmt::format("{}[{}]", parameters[last].name, position - last);
}

struct ToAttribute {
  AttributeValue operator()(bool flag) const { return std::int64_t{flag ? 1 : 0}; }
  AttributeValue operator()(const auto& other) const { return other; }
};

template <class T>
AttributeValue one_or_list(const std::vector<T>& items) {
  return items.size() == 1 ? AttributeValue(items.front()) : AttributeValue(items);
}

void add_scales(std::vector<Attribute>& attributes, const std::vector<Signature::Parameter>& parameters,
                const std::vector<dialect::Quantization>& tensors) {
  for (std::size_t position = 0; position < tensors.size(); ++position) {
    const dialect::Quantization& codes = tensors[position];
    if (codes.empty()) continue;
    const std::string role = role_at(parameters, position);
    attributes.emplace_back(role + ".scale", one_or_list(codes.scales));
    attributes.emplace_back(role + ".zero_point", one_or_list(codes.zero_points));
    if (codes.scales.size() > 1) attributes.emplace_back(role + ".quantized_dimension", codes.axis);
  }
}

std::vector<Attribute> decoded_attributes(const Op& op, const std::string& encoded) {
  const std::optional<dialect::CallData> data = dialect::decode(encoded);
  if (!data) return onnx::encoded_attributes(encoded);
  std::vector<Attribute> attributes;
  for (const auto& [name, entry] : data->options.entries) {
    attributes.emplace_back(name, std::visit(ToAttribute(), entry));
  }
  const Signature signature = signature_of(op);
  add_scales(attributes, signature.inputs, data->operand_quantization);
  add_scales(attributes, signature.outputs, data->result_quantization);
  return attributes;
}

}  // namespace

std::vector<Attribute> file_attributes(const Op& op) {
  if (const auto* call = op.as<op::Call>()) return decoded_attributes(op, call->encoded);
  if (const auto* opaque = op.as<op::Opaque>()) return decoded_attributes(op, opaque->encoded);
  return op.is<op::Invalid>() ? std::vector<Attribute>() : op.all_attributes();
}

std::vector<std::string> operand_roles(const Node& node) {
  const Signature signature = signature_of(node.op);
  std::vector<std::string> roles;
  for (std::size_t position = 0; position < node.inputs.size(); ++position) {
    roles.push_back(role_at(signature.inputs, position));
  }
  return roles;
}

}  // namespace nir
