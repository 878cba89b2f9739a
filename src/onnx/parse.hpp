#pragma once

#include <string_view>

#include <nir/buffer.hpp>

#include "src/onnx/proto.hpp"

namespace nir::onnx {

// Large weights are neither read nor copied: they become external data, at an `offset_in_model` into `file`.
// Throws `Error`, saying what the bytes are instead, if they are no model.
void parse_binary(const Buffer& file, std::string_view title, proto::ModelProto& model);

}  // namespace nir::onnx
