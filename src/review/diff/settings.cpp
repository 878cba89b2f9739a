#include "src/review/diff/settings.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/file_attributes.hpp>
#include <nir/ops/structure.hpp>
#include <nir/traversal.hpp>

#include "src/dialect/call_data.hpp"

namespace nir::review {
namespace {

std::string_view characters(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string with_lengths(const auto& strings) {
  std::string key;
  for (const std::string_view item : strings) key += fmt::format("{}:{}", item.size(), item);
  return key;
}

// Numbers are printed with every digit that they need.
Setting setting_of(const AttributeValue& value) {
  Setting setting{.key = to_string(value), .text = to_string(value)};
  if (const auto* tensor = std::get_if<Tensor>(&value)) setting.key = key_of(*tensor, /*whole=*/true);
  if (const auto* strings = std::get_if<std::vector<std::string>>(&value)) setting.key = with_lengths(*strings);
  return setting;
}

// Exporters differ in whether they write these out.
bool is_window_default(const Attribute& attribute) {
  const auto* list = std::get_if<std::vector<std::int64_t>>(&attribute.value);
  const auto is_all = [&](std::int64_t number) { return std::ranges::count(*list, number) == std::ssize(*list); };
  if (list == nullptr) return false;
  if (attribute.name == "pads") return is_all(0);
  return (attribute.name == "strides" || attribute.name == "dilations") && is_all(1);
}

// An attribute that has no `AttributeValue`, such as a graph, is only described, as "<GRAPH>".
bool is_description(const Attribute& attribute) {
  const auto* text = std::get_if<std::string>(&attribute.value);
  return text != nullptr && text->starts_with('<');
}

}  // namespace

std::map<std::string, Setting> settings_of(const Node& node) {
  std::map<std::string, Setting> settings;
  const auto* const opaque = node.op.as<op::Opaque>();
  for (const Attribute& attribute : file_attributes(node.op)) {
    if (node.op.schema().domain != structural_domain && is_window_default(attribute)) continue;
    Setting& setting = settings[attribute.name] = setting_of(attribute.value);
    if (opaque != nullptr && is_description(attribute)) setting.key = opaque->encoded;
  }
  if (node.outputs.size() != 1) settings["number of results"] = setting_of(std::ssize(node.outputs));
  if (opaque != nullptr && opaque->version != 0) settings["opset version"] = setting_of(opaque->version);
  if (const auto* call = node.op.as<op::Call>(); call != nullptr && dialect::is_call_data(call->encoded)) {
    const Graph& body = *node.bodies.front().graph;
    std::vector<std::string> types;
    for (const Output& output : body.outputs()) types.emplace_back(to_string(body.type(output.value).element));
    settings["result types"] = setting_of(types);
  }
  return settings;
}

std::vector<Diagnostic> unread_settings(const Graph& graph) {
  std::set<std::string> operators;
  visit_nodes(graph, [&](const Graph&, const Node& node) {
    const auto* const opaque = node.op.as<op::Opaque>();
    if (opaque != nullptr && dialect::is_call_data(opaque->encoded)) operators.insert(opaque->name);
  });
  if (operators.empty()) return {};
  return {{.severity = Severity::warning,
           .code = "unsupported-operator",
           .message = fmt::format("the options and subgraphs of {} are not compared, since nir does not read them",
                                  fmt::join(operators, ", "))}};
}

std::string key_of(const Tensor& tensor, bool whole) {
  std::string key = to_string(tensor.type());
  if (tensor.element_type() == ElementType::string) return key + with_lengths(tensor.values<std::string_view>());
  constexpr std::size_t pieces = 4;
  constexpr std::size_t piece = 512;
  const std::string_view bytes = characters(tensor.unaligned_bytes());
  if (whole || bytes.size() <= pieces * piece) return key.append(bytes);
  for (std::size_t i = 0; i < pieces; ++i) key += bytes.substr(i * (bytes.size() / pieces), piece);
  return key;
}

}  // namespace nir::review
