#pragma once

#include <string_view>

#include "src/onnx/proto.hpp"

namespace nir::onnx {

// Large weights are neither read nor copied: they become external data, at an `offset_in_model` into `bytes`.
// Throws `Error`, saying what the bytes are instead, if they are no model.
void parse_binary(std::string_view bytes, std::string_view title, proto::ModelProto& model);

}  // namespace nir::onnx
