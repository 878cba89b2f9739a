#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <nir/tensor.hpp>

/// NumPy's .npy format.
namespace nir {

/// Reads versions 1 to 3, in either byte order and either axis order, gzipped or not: bool, integers, floats, complex
/// numbers and strings of fixed width. Throws `Error` for anything else, pickled objects among it.
Tensor read_npy(const std::filesystem::path& path);
/// The same for the bytes of a file that is not gzipped.
Tensor decode_npy(std::string_view bytes);

/// Writes the whole file or nothing. A type that NumPy lacks is widened, exactly, to float32, int8 or uint8.
void write_npy(const std::filesystem::path& path, const Tensor& tensor);
std::string encode_npy(const Tensor& tensor);

}  // namespace nir
