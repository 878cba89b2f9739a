#pragma once

#include <cstddef>
#include <cstdint>

#include <nir/tensor.hpp>

#include "src/onnx/external_data.hpp"
#include "src/onnx/proto.hpp"

namespace nir::onnx {

// Throws for a number that stands for no element type.
ElementType read_element_type(std::int64_t number);

// The size of so many elements in a file, where those of 2 and 4 bits share bytes.
std::int64_t packed_bytes(ElementType type, std::int64_t count);

// Gives a tensor the contents of this field by their place in the model's file, where they then stay until they are
// used. Returns false, and does nothing, unless the field holds all of its elements.
bool refer_to_model(proto::TensorProto& tensor, std::uint32_t field, std::size_t offset, std::size_t length);

// These check sizes at once, but read no large data before it is used. The result does not refer to the message.
Tensor read_tensor(const proto::TensorProto& tensor, ExternalData& external);
Tensor read_tensor(const proto::SparseTensorProto& sparse, ExternalData& external);

// What `raw_data` holds. Not for strings.
Buffer raw_data(const Tensor& tensor);
// The element type and the dimensions alone.
void write_tensor_header(const Tensor& tensor, proto::TensorProto& message);
void write_tensor(const Tensor& tensor, proto::TensorProto& message);

}  // namespace nir::onnx
