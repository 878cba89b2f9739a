#pragma once

#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>
#include <nir/buffer.hpp>

#include "src/onnx/proto.hpp"

namespace nir::onnx {

// The `raw_data` of tensors whose messages lack it.
using RawData = boost::unordered_flat_map<const proto::TensorProto*, Buffer>;

// The bytes of the file, piece by piece, with `raw_data` among them uncopied. The model loses its graph.
std::vector<Buffer> serialize(proto::ModelProto& model, const RawData& raw_data);

}  // namespace nir::onnx
