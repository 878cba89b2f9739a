#include "src/onnx/external_data.hpp"

#include <charconv>
#include <optional>
#include <string>
#include <system_error>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>

namespace nir::onnx {
namespace {

Error misplaced(std::string message) { return {Failure::invalid, "bad-external-data", std::move(message)}; }

std::optional<std::size_t> number_entry(const proto::TensorProto& tensor, std::string_view key) {
  const std::optional<std::string_view> text = external_entry(tensor, key);
  if (!text) return std::nullopt;
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text->begin(), text->end(), number);
  if (error != std::errc() || end != text->end()) {
    throw misplaced(fmt::format("the {} of external data must be a number of bytes, not \"{}\"", key, *text));
  }
  return number;
}

}  // namespace

std::optional<std::string_view> external_entry(const proto::TensorProto& tensor, std::string_view key) {
  for (const proto::StringStringEntryProto& pair : tensor.external_data()) {
    if (pair.key() == key) return pair.value();
  }
  return std::nullopt;
}

void add_external_entry(proto::TensorProto& tensor, std::string_view key, std::string_view value) {
  tensor.set_data_location(proto::TensorProto::EXTERNAL);
  proto::StringStringEntryProto& pair = *tensor.add_external_data();
  pair.set_key(key);
  pair.set_value(value);
}

const Buffer& ExternalData::file_at(std::string_view location) {
  const std::filesystem::path path = std::filesystem::path(location).lexically_normal();
  if (path.empty() || path == "." || location.contains('\0')) throw misplaced("its external data names no file");
  if (path.has_root_path() || *path.begin() == "..") {
    throw misplaced(fmt::format("external data must lie under the model's folder, and \"{}\" does not", location));
  }
  if (const auto known = files_.find(path); known != files_.end()) return known->second;
  if (!open_) {
    throw Error(Failure::unsupported, "external-data-unreadable",
                fmt::format("its data is in the file \"{}\", which cannot be opened from here", location));
  }
  try {
    return files_.emplace(path, open_(path)).first->second;
  } catch (const Error& error) {
    throw Error(Failure::invalid, "external-data-unreadable", error.what());
  }
}

Buffer ExternalData::find(const proto::TensorProto& tensor, std::size_t usual_length) {
  const std::optional<std::size_t> own_offset = number_entry(tensor, offset_in_model);
  const std::string_view location = external_entry(tensor, "location").value_or("");
  const Buffer& file = own_offset ? model_ : file_at(location);
  const std::size_t offset = own_offset ? *own_offset : number_entry(tensor, "offset").value_or(0);
  const std::size_t length = number_entry(tensor, "length").value_or(usual_length);
  if (offset > file.data.size() || length > file.data.size() - offset) {
    throw misplaced(fmt::format("its data is {} bytes from offset {} of \"{}\", which has only {} bytes", length,
                                offset, location, file.data.size()));
  }
  return {.data = file.data.subspan(offset, length), .owner = file.owner};
}

}  // namespace nir::onnx
