#pragma once

#include <cstdint>
#include <string>

#include <nir/builder.hpp>
#include <nir/load.hpp>
#include <nir/model.hpp>

namespace nir::onnx {

enum class Encoding : std::uint8_t { binary, text };

using Overridable = decltype(LoadOptions::overridable);

struct Source {
  Buffer bytes;
  Encoding encoding = Encoding::binary;
  std::string title;  // what messages call it
  ExternalFiles external_files;
};

// Faults are in the result. Throws only if the bytes are no model at all.
Model read_model(const Source& source, const Folder& fold, const Overridable& overridable);

}  // namespace nir::onnx
