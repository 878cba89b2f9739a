#pragma once

#include <string>
#include <string_view>

#include "src/onnx/proto.hpp"

// ONNX's text form.
namespace nir::onnx {

// Throws `Error` if the text is no model.
void parse_text(std::string_view text, std::string_view title, proto::ModelProto& model);

// libonnx has a printer, but it rounds floats to six digits and leaves out the elements of most types.
std::string print_text(const proto::ModelProto& model);

}  // namespace nir::onnx
