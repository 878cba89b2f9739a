#pragma once

#include <filesystem>

#include <nir/tensor.hpp>

namespace nir {

/// A PNG or JPEG file as uint8 `[height, width, channels]`: grey or RGB, and alpha if some pixel is not opaque.
/// Throws `Error`.
Tensor read_image(const std::filesystem::path& path);

}  // namespace nir
