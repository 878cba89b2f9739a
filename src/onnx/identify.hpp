#pragma once

#include <optional>
#include <string_view>

namespace nir::onnx {

// What these bytes are, such as "a web page", if they are something that people mistake for a model.
std::optional<std::string_view> identify(std::string_view bytes);

}  // namespace nir::onnx
