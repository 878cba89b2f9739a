#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "src/onnx/proto.hpp"

// What a graph's nodes tell of how onnxruntime has laid out its weights.
namespace nir::onnx {

// For the tensors of bytes that hold several weights each, how many.
std::map<std::string_view, std::int64_t> packed_tensors(const proto::GraphProto& graph);

// How many channels the NCHWc operators keep in a block. No file states it, but the padding of its filters may show it.
std::optional<std::int64_t> evident_channel_block(const proto::GraphProto& graph);
// What onnxruntime takes on this processor.
std::int64_t native_channel_block();

}  // namespace nir::onnx
