#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <nir/data.hpp>
#include <nir/type.hpp>

/// Files that hold one value. A name that ends in ".pb" or ".pb.gz", in any letter case, stands for ONNX's test data
/// (see <nir/test_data.hpp>, which explains `type`), and any other for NumPy's format (see <nir/npy.hpp>).
namespace nir {

/// The file may be gzipped. Throws `Error`.
Data read_data(const std::filesystem::path& path, const Type& type = {});

/// Writes the whole file or nothing. Throws `Error`, as when NumPy's format is asked to hold what is no tensor.
void write_data(const std::filesystem::path& path, const Data& data, const Type& type = {}, std::string_view name = {});
/// What `write_data` writes to a file of this name.
std::string encode_data(const std::filesystem::path& path, const Data& data, const Type& type = {},
                        std::string_view name = {});

}  // namespace nir
