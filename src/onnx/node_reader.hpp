#pragma once

#include <nir/builder.hpp>

#include "src/onnx/proto.hpp"

namespace nir::onnx {

class GraphReader;

// Adds the node as an operator's struct, a call, an opaque node or a rejected one, and returns its results.
Values read_node(const proto::NodeProto& node, const GraphReader& graph);

// Adds the stand-in for a node whose fault has been reported.
Values add_rejected_node(const proto::NodeProto& node, const GraphReader& graph);

}  // namespace nir::onnx
