#pragma once

#include <string>

#include <nir/model.hpp>

#include "src/onnx/opsets.hpp"
#include "src/onnx/proto.hpp"

// What a file says of itself, beside the function that it computes.
namespace nir::onnx {

// An unnamed node goes by its first result, or else by its operator.
const std::string& node_name(const proto::NodeProto& node);

Opsets read_opsets(const Repeated<proto::OperatorSetIdProto>& imports);
void write_opsets(const Opsets& opsets, Repeated<proto::OperatorSetIdProto>& imports);

// These two leave out the annotations.
Metadata read_metadata(const proto::ModelProto& file);
// All but the versions, which depend on what the graph needs.
void write_metadata(const Metadata& metadata, proto::ModelProto& file);

}  // namespace nir::onnx
