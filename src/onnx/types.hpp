#pragma once

#include <nir/type.hpp>

#include "src/onnx/proto.hpp"

namespace nir::onnx {

// What the message leaves out, and what nir has no type for, is unknown.
Type read_type(const proto::TypeProto& message);
void write_type(const Type& type, proto::TypeProto& message);

}  // namespace nir::onnx
