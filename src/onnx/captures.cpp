#include "src/onnx/captures.hpp"

#include <algorithm>
#include <set>

#include "src/onnx/attributes.hpp"

namespace nir::onnx {
namespace {

void add_free_names(const proto::GraphProto& graph, std::set<std::string_view>& free) {
  NameSet own = weight_names(graph);
  for (const proto::ValueInfoProto& input : graph.input()) own.insert(input.name());
  for (const proto::NodeProto& node : graph.node()) own.insert(node.output().begin(), node.output().end());
  const auto use = [&](std::string_view name) {
    if (!name.empty() && !own.contains(name)) free.insert(name);
  };
  for (const proto::NodeProto& node : graph.node()) {
    std::ranges::for_each(node.input(), use);
    std::ranges::for_each(captured_names(node), use);
  }
  for (const proto::ValueInfoProto& output : graph.output()) use(output.name());
}

void rename_uses(proto::GraphProto& graph, const Renaming& renaming) {
  const auto rename = [&](std::string& name) {
    if (const auto found = renaming.find(name); found != renaming.end()) name = found->second;
  };
  for (proto::NodeProto& node : *graph.mutable_node()) {
    std::ranges::for_each(*node.mutable_input(), rename);
    rename_captures(node, renaming);
  }
  for (proto::ValueInfoProto& output : *graph.mutable_output()) rename(*output.mutable_name());
}

}  // namespace

NameSet weight_names(const proto::GraphProto& graph) {
  NameSet names(static_cast<std::size_t>(graph.initializer_size()));
  for (const proto::TensorProto& weight : graph.initializer()) names.insert(weight.name());
  for (const proto::SparseTensorProto& weight : graph.sparse_initializer()) names.insert(weight.values().name());
  return names;
}

std::vector<std::string_view> captured_names(const proto::NodeProto& node) {
  std::set<std::string_view> names;
  for (const proto::AttributeProto& attribute : node.attribute()) {
    for_each_graph(attribute, [&](const proto::GraphProto& graph) { add_free_names(graph, names); });
  }
  return {names.begin(), names.end()};
}

void rename_captures(proto::NodeProto& node, const Renaming& renaming) {
  for (proto::AttributeProto& attribute : *node.mutable_attribute()) {
    if (attribute.has_g()) rename_uses(*attribute.mutable_g(), renaming);
    for (proto::GraphProto& graph : *attribute.mutable_graphs()) rename_uses(graph, renaming);
  }
}

}  // namespace nir::onnx
