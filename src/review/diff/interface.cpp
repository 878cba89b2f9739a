#include "src/review/diff/interface.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <string>
#include <utility>

#include <fmt/format.h>

namespace nir::review {
namespace {

using Entries = std::map<std::string, Setting>;

Output port_at(const Graph& graph, Change::Subject subject, std::size_t position) {
  if (subject == Change::Subject::output) return graph.outputs()[position];
  return {.name = graph.name(graph.inputs()[position]), .value = graph.inputs()[position]};
}

std::vector<std::string> port_names(const Graph& graph, Change::Subject subject) {
  const std::size_t count = subject == Change::Subject::output ? graph.outputs().size() : graph.inputs().size();
  std::vector<std::string> names;
  for (std::size_t position = 0; position < count; ++position) names.push_back(port_at(graph, subject, position).name);
  return names;
}

Type without_symbols(Type type) {
  if (type.inner) type.inner = std::make_shared<const Type>(without_symbols(*type.inner));
  if (type.shape) std::ranges::replace_if(*type.shape, [](const Dim& dim) { return !dim.is_number(); }, Dim());
  return type;
}

std::string codes_of(const Metadata& metadata, const std::string& name) {
  const auto found = metadata.code_scales.find(name);
  if (found == metadata.code_scales.end()) return "";
  return fmt::format("scale {}, zero point {}", found->second.scale, found->second.zero_point);
}

void enter(Entries& entries, const std::string& name, const std::string& text) {
  if (!text.empty()) entries[name] = {.key = text, .text = text};
}

Entries opsets_of(const Metadata& metadata) {
  Entries entries;
  for (const auto& [domain, version] : metadata.opsets) {
    enter(entries, domain.empty() ? "ai.onnx" : domain, std::to_string(version));
  }
  return entries;
}

Entries entries_of(const Metadata& metadata) {
  const auto unless_zero = [](std::int64_t number) { return number == 0 ? "" : std::to_string(number); };
  Entries entries;
  enter(entries, "format", metadata.format);
  enter(entries, "ir_version", unless_zero(metadata.ir_version));
  enter(entries, "producer", metadata.producer);
  enter(entries, "producer_version", metadata.producer_version);
  enter(entries, "domain", metadata.domain);
  enter(entries, "model_version", unless_zero(metadata.model_version));
  enter(entries, "graph_name", metadata.graph_name);
  enter(entries, "description", metadata.description);
  enter(entries, "graph_description", metadata.graph_description);
  for (const auto& [name, text] : metadata.properties) enter(entries, "properties." + name, text);
  for (const auto& [name, text] : metadata.graph_properties) enter(entries, "graph_properties." + name, text);
  return entries;
}

Change::Kind kind_of(bool is_in_first, bool is_in_second) {
  if (is_in_first && is_in_second) return Change::Kind::changed;
  return is_in_first ? Change::Kind::removed : Change::Kind::added;
}

}  // namespace

std::vector<Port> pair_ports(const Both<const Model*>& models, Change::Subject subject) {
  const Both<std::vector<std::string>> names{port_names(models[0]->graph, subject),
                                             port_names(models[1]->graph, subject)};
  std::multimap<std::string_view, std::size_t> by_name;
  for (std::size_t position = 0; position < names[1].size(); ++position) by_name.emplace(names[1][position], position);
  std::vector<Port> ports;
  for (const std::string& name : names[0]) {
    ports.push_back({ports.size(), std::nullopt});
    if (const auto same = by_name.lower_bound(name); same != by_name.end() && same->first == name) {
      ports.back()[1] = by_name.extract(same).mapped();
    }
  }
  std::set<std::size_t> rest(std::from_range, std::views::values(by_name));
  for (Port& port : ports) {
    if (!port[1] && !rest.empty()) port[1] = rest.extract(rest.begin()).value();
  }
  for (const std::size_t position : rest) ports.push_back({std::nullopt, position});
  return ports;
}

Change change_of_port(const Both<const Model*>& models, Change::Subject subject, const Port& port) {
  Both<std::string> names;
  Both<Type> types;
  Both<Entries> entries;
  for (const std::size_t side : {0, 1}) {
    if (!port[side]) continue;
    const Output own = port_at(models[side]->graph, subject, *port[side]);
    names[side] = own.name;
    types[side] = models[side]->graph.type(own.value);
    enter(entries[side], "type", to_string(types[side]));
    enter(entries[side], "codes", codes_of(models[side]->metadata, own.name));
    if (!port[1 - side]) continue;
    enter(entries[side], "name", own.name);
    enter(entries[side], "position", std::to_string(*port[side]));
  }
  Change change{.subject = subject,
                .kind = kind_of(port[0].has_value(), port[1].has_value()),
                .first = names[0],
                .second = names[1],
                .details = differing_entries(entries)};
  // An output's type follows from the inputs and the nodes, so it is news only if it rules out the other.
  const bool is_output = subject == Change::Subject::output;
  const bool is_retyped =
      is_output ? contradicts(types[0], types[1]) : without_symbols(types[0]) != without_symbols(types[1]);
  if (is_output && !is_retyped && change.kind == Change::Kind::changed) {
    std::erase_if(change.details, [](const Change::Detail& detail) { return detail.what == "type"; });
  }
  change.affects_results = change.kind != Change::Kind::changed || is_retyped ||
                           std::ranges::contains(change.details, "codes", &Change::Detail::what);
  return change;
}

std::vector<Change> changes_of_metadata(const Metadata& first, const Metadata& second) {
  std::vector<Change> changes;
  const auto add = [&](Change::Subject subject, const Both<Entries>& entries) {
    for (const Change::Detail& detail : differing_entries(entries)) {
      changes.push_back({.subject = subject,
                         .kind = kind_of(!detail.first.empty(), !detail.second.empty()),
                         .first = detail.first.empty() ? "" : detail.what,
                         .second = detail.second.empty() ? "" : detail.what,
                         .details = {{.what = "value", .first = detail.first, .second = detail.second}}});
    }
  };
  add(Change::Subject::opset, {opsets_of(first), opsets_of(second)});
  add(Change::Subject::metadata, {entries_of(first), entries_of(second)});
  return changes;
}

std::vector<Change::Detail> differing_entries(const Both<Entries>& entries) {
  std::vector<Change::Detail> details;
  for (const auto& [name, setting] : entries[0]) {
    const auto other = entries[1].find(name);
    if (other == entries[1].end()) {
      details.push_back({.what = name, .first = setting.text});
    } else if (other->second.key != setting.key) {
      details.push_back({.what = name, .first = setting.text, .second = other->second.text});
    }
  }
  for (const auto& [name, setting] : entries[1]) {
    if (!entries[0].contains(name)) details.push_back({.what = name, .second = setting.text});
  }
  return details;
}

}  // namespace nir::review
