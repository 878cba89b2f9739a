#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <nir/load.hpp>

#include "src/onnx/proto.hpp"

namespace nir::onnx {

// The key, in a tensor's `external_data`, of the offset of its bytes in the model's own file.
inline constexpr std::string_view offset_in_model = "offset_in_model";
// The key that says that these bytes are a packed list of varints.
inline constexpr std::string_view varints_in_model = "varints_in_model";

std::optional<std::string_view> external_entry(const proto::TensorProto& tensor, std::string_view key);
// Makes a tensor say that its bytes are elsewhere, with an entry such as "location".
void add_external_entry(proto::TensorProto& tensor, std::string_view key, std::string_view value);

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
