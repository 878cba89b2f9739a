#include "src/io/npy_header.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <utility>

#include <boost/endian/conversion.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/diagnostic.hpp>

namespace nir::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t alignment = 64;

std::string_view take(std::string_view& bytes, std::size_t count) {
  if (bytes.size() < count) reject_npy("the file is cut short in its header");
  return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

// Reads the Python literal `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class DictionaryReader {
 public:
  explicit DictionaryReader(std::string_view text) : rest_(text) {}

  NpyHeader read() {
    std::optional<std::string> dtype;
    std::optional<bool> fortran_order;
    std::optional<Extents> extents;
    expect("{");
    while (!accept("}")) {
      const std::string key = quoted();
      expect(":");
      if (key == "descr") {
        if (accept("[")) reject_npy("the array is structured, and a tensor has a single element type");
        dtype = quoted();
      } else if (key == "fortran_order") {
        fortran_order = truth();
      } else if (key == "shape") {
        extents = tuple();
      } else {
        reject_npy(fmt::format("the header has the unknown key '{:.40}'", key));
      }
      accept(",");
    }
    if (!dtype || !fortran_order || !extents) reject_npy("the header needs 'descr', 'fortran_order' and 'shape'");
    return {.dtype = *dtype, .fortran_order = *fortran_order, .extents = *extents};
  }

 private:
  [[noreturn]] void fail(std::string_view expected) const {
    reject_npy(fmt::format("the header has \"{:.20}\" where {} belongs", rest_, expected));
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(token);
  }

  std::string quoted() {
    for (const std::string_view quote : {"'", "\""}) {
      if (!accept(quote)) continue;
      std::string text(take(rest_, std::min(rest_.find(quote), rest_.size())));
      expect(quote);
      return text;
    }
    fail("a string");
  }

  bool truth() {
    if (accept("True")) return true;
    expect("False");
    return false;
  }

  Extents tuple() {
    Extents extents;
    expect("(");
    while (!accept(")")) {
      std::int64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc() || extent < 0) fail("a dimension");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      extents.push_back(extent);
      accept("L");  // Python 2 marked long integers.
      accept(",");
    }
    return extents;
  }

  std::string_view rest_;
};

}  // namespace

void reject_npy(std::string message) { throw Error(Failure::unreadable, "bad-npy", std::move(message)); }

NpyHeader take_npy_header(std::string_view& bytes) {
  if (bytes.empty()) reject_npy("the file is empty");
  if (bytes.starts_with("PK")) reject_npy("this is a zip archive, such as .npz; save the one array with numpy.save");
  if (!bytes.starts_with(magic)) reject_npy("this is no .npy file, which would begin with \\x93NUMPY");
  bytes.remove_prefix(magic.size());
  const int version = static_cast<unsigned char>(take(bytes, 2).front());
  if (version < 1 || version > 3) reject_npy(fmt::format("the format has versions 1 to 3, not {}", version));
  const auto* field = reinterpret_cast<const unsigned char*>(take(bytes, version == 1 ? 2 : 4).data());
  const std::size_t length =
      version == 1 ? boost::endian::load_little_u16(field) : boost::endian::load_little_u32(field);
  return DictionaryReader(take(bytes, length)).read();
}

std::string encode_npy_header(const NpyHeader& header) {
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}{}), }}", header.dtype,
                                 header.fortran_order ? "True" : "False", fmt::join(header.extents, ", "),
                                 header.extents.size() == 1 ? "," : "");
  // Version 1 has room for the header of any tensor within `limits::rank`.
  std::string start = std::string(magic) + std::string{1, 0, 0, 0};
  text.append(alignment - 1 - ((start.size() + text.size()) % alignment), ' ').push_back('\n');
  boost::endian::store_little_u16(reinterpret_cast<unsigned char*>(&start[start.size() - 2]),
                                  static_cast<std::uint16_t>(text.size()));
  return start + text;
}

}  // namespace nir::io
