#include <string>

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>
#include <nir/data_file.hpp>
#include <nir/diagnostic.hpp>
#include <nir/npy.hpp>
#include <nir/test_data.hpp>

#include "src/io/file.hpp"
#include "src/io/write.hpp"

namespace nir {
namespace {

bool is_test_data(const std::string& path) {
  return boost::iends_with(path, ".pb") || boost::iends_with(path, ".pb.gz");
}

}  // namespace

Data read_data(const std::filesystem::path& path, const Type& type) {
  if (!is_test_data(path)) return read_npy(path);
  return decode_test_data(io::read_file(path).text(), type, path.string());
}

void write_data(const std::filesystem::path& path, const Data& data, const Type& type, std::string_view name) {
  io::write_file(path, encode_data(path, data, type, name));
}

std::string encode_data(const std::filesystem::path& path, const Data& data, const Type& type, std::string_view name) {
  if (is_test_data(path)) return encode_test_data(data, type, name);
  if (data.is_tensor()) return encode_npy(data.tensor());
  throw Error(Failure::usage, "not-a-tensor",
              fmt::format("{}: a .npy file holds a tensor, and \"{}\" is {}; a .pb file can hold that", path.string(),
                          name, to_string(type)));
}

}  // namespace nir
