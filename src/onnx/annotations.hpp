#pragma once

#include <string>
#include <utility>
#include <vector>

#include <nir/model.hpp>

#include "src/onnx/proto.hpp"

// What a file says of single nodes and values.
namespace nir::onnx {

using Properties = std::vector<std::pair<std::string, std::string>>;

Properties read_properties(const Repeated<proto::StringStringEntryProto>& entries);
void write_properties(const Properties& properties, Repeated<proto::StringStringEntryProto>& entries);

// Also lists what nir has no place for. `graph` has been read from the file.
void read_annotations(const proto::ModelProto& file, const Graph& graph, Metadata& metadata);

// Into the message that `graph` has been written to. Returns a warning if a quantization annotation has lost its value.
std::vector<Diagnostic> write_annotations(const Metadata& metadata, const Graph& graph, proto::GraphProto& message);

}  // namespace nir::onnx
