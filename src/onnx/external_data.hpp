#pragma once

#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include <nir/load.hpp>

#include "src/onnx/proto.hpp"

namespace nir::onnx {

// The key, in a tensor's `external_data`, of the offset of its bytes in the model's own file.
inline constexpr std::string_view offset_in_model = "offset_in_model";

// Makes a tensor say that its bytes are elsewhere, with entries such as "location".
void set_external(proto::TensorProto& tensor, std::initializer_list<std::pair<std::string_view, std::string>> entries);

// Finds the bytes of tensors that are stored outside their messages. Each file is opened once.
class ExternalData {
 public:
  ExternalData() = default;
  ExternalData(Buffer model, ExternalFiles open) : model_(std::move(model)), open_(std::move(open)) {}

  // `usual_length` counts where the tensor states none.
  Buffer find(const proto::TensorProto& tensor, std::size_t usual_length);

 private:
  const Buffer& file_at(std::string_view location);

  Buffer model_;
  ExternalFiles open_;
  std::map<std::filesystem::path, Buffer> files_;
};

}  // namespace nir::onnx
