#pragma once

#include <string>
#include <string_view>

#include <nir/data.hpp>
#include <nir/type.hpp>

/// The .pb files of ONNX's test data. Such a file does not say what it is, so `type` tells a SequenceProto, an
/// OptionalProto and a MapProto from a TensorProto, which any other type stands for.
namespace nir {

/// Throws `Error` if the bytes are no such message, calling them `file_name`. The result does not refer to them.
Data decode_test_data(std::string_view bytes, const Type& type, std::string_view file_name);

std::string encode_test_data(const Data& data, const Type& type, std::string_view value_name);

}  // namespace nir
