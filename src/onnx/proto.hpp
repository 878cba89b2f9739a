#pragma once

#include <onnx/onnx_pb.h>

namespace nir::onnx {

namespace proto = ::onnx;

template <class T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

}  // namespace nir::onnx
