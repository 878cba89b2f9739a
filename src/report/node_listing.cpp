#include <algorithm>
#include <cstdint>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/declarations.hpp>
#include <nir/file_attributes.hpp>
#include <nir/ops/structure.hpp>

#include "src/report/inspection.hpp"

namespace nir::report {
namespace {

// A scale for each channel would bury the line.
constexpr std::size_t longest_listed_attribute = 60;

std::string abridged_list(const AttributeValue& value) {
  std::string text = to_string(value);
  const bool is_numbers =
      std::holds_alternative<std::vector<float>>(value) || std::holds_alternative<std::vector<std::int64_t>>(value);
  if (!is_numbers || text.size() <= longest_listed_attribute) return text;
  return fmt::format("{},… {} in all]", text.substr(0, text.rfind(',', longest_listed_attribute / 2)),
                     std::ranges::count(text, ',') + 1);
}

std::string with_file_attributes(const Op& op) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : file_attributes(op)) {
    parts.push_back(name + '=' + abridged_list(value));
  }
  return parts.empty() ? qualified_name(op) : fmt::format("{}{{{}}}", qualified_name(op), fmt::join(parts, ", "));
}

// The lines of one graph or body.
class Listing {
 public:
  Listing(const Graph& graph, const std::vector<std::string>& captured, std::string indent)
      : graph_(graph),
        names_(value_names(graph, captured)),
        is_declared_(rests_on_declarations(graph)),
        indent_(std::move(indent)) {}

  void add_to(std::vector<Row>& rows) const {
    for (const Node& node : graph_.nodes()) {
      if (node.op.is<op::Capture>()) continue;
      rows.push_back({{indent_ + joined(names_of(node.outputs))}, {result_types(node), Tone::accent}, operation(node)});
      if (!node.op.is<op::Call>()) add_bodies(rows, node);
    }
    rows.push_back({{indent_ + "return " + joined(names_of(graph_.output_values())), Tone::strong}});
  }

 private:
  static std::string joined(const std::vector<std::string>& parts) { return fmt::to_string(fmt::join(parts, ", ")); }

  std::vector<std::string> names_of(const std::vector<ValueId>& values) const {
    std::vector<std::string> names;
    for (const ValueId value : values) names.push_back(value ? names_[value.index] : "_");
    return names;
  }

  std::string result_types(const Node& node) const {
    std::vector<std::string> types;
    for (const ValueId value : node.outputs) {
      types.push_back(value ? to_string(graph_.type(value)) + (is_declared_[value.index] ? " (declared)" : "") : "_");
    }
    return joined(types);
  }

  Cell operation(const Node& node) const {
    if (node.op.is<op::Input>()) return {"Input", Tone::faint};
    if (const auto* constant = node.op.as<op::Constant>()) {
      return {"Constant" + few_elements(constant->value), Tone::faint};
    }
    const bool stands_in = node.op.schema().domain == structural_domain;
    const std::string text = fmt::format("{}({})", stands_in ? with_file_attributes(node.op) : to_string(node.op),
                                         joined(names_of(node.inputs)));
    if (node.op.is<op::Invalid>()) return {text + "  <- invalid", Tone::bad};
    if (node.op.is<op::Opaque>()) return {text + "  <- unknown operator", Tone::warning};
    return {text};
  }

  void add_bodies(std::vector<Row>& rows, const Node& node) const {
    for (const auto& [body, name] : std::views::zip(node.bodies, std::views::split(node.op.schema().bodies, ' '))) {
      rows.push_back({{fmt::format("{}  {}:", indent_, std::string_view(name)), Tone::strong}});
      if (body.failure) rows.push_back({{indent_ + "    fails if taken: " + to_string(*body.failure), Tone::warning}});
      if (body.graph) Listing(*body.graph, names_of(body.captured), indent_ + "    ").add_to(rows);
    }
  }

  const Graph& graph_;
  std::vector<std::string> names_;
  std::vector<bool> is_declared_;
  std::string indent_;
};

}  // namespace

std::string node_listing(const Graph& graph, const Style& style) {
  std::vector<Row> rows;
  Listing(graph, {}, "").add_to(rows);
  return table(rows, style);
}

}  // namespace nir::report
