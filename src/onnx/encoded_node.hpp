#pragma once

#include <string>
#include <vector>

#include <nir/op.hpp>

namespace nir::onnx {

// Of the node that an `op::Call` or an `op::Opaque` keeps. One that has no `AttributeValue` becomes a description.
std::vector<Attribute> encoded_attributes(const std::string& encoded);

}  // namespace nir::onnx
