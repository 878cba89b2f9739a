#pragma once

#include <nir/op.hpp>

#include "src/onnx/external_data.hpp"
#include "src/onnx/proto.hpp"

namespace nir::onnx {

// Throws for a graph, and for the kinds of list that no operator has.
AttributeValue read_attribute(const proto::AttributeProto& message, ExternalData& external);
void write_attribute(const Attribute& attribute, proto::AttributeProto& message);

// Calls `visit` with each graph that the attribute holds.
template <class Visit>
void for_each_graph(const proto::AttributeProto& attribute, const Visit& visit) {
  if (attribute.has_g()) visit(attribute.g());
  for (const proto::GraphProto& graph : attribute.graphs()) visit(graph);
}

bool has_graphs(const proto::NodeProto& node);

// Brings all external data into the attribute, so that it can be written to another file.
void embed_external_data(proto::AttributeProto& attribute, ExternalData& external);

}  // namespace nir::onnx
