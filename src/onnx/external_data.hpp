#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <string_view>
#include <utility>

#include <nir/load.hpp>

#include "src/onnx/proto.hpp"

namespace nir::onnx {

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
