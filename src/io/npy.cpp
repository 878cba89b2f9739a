#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <utility>
#include <vector>

#include <boost/locale/encoding_utf.hpp>
#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/npy.hpp>

#include "src/io/file.hpp"
#include "src/io/npy_header.hpp"
#include "src/io/write.hpp"

namespace nir {
namespace {

static_assert(std::endian::native == std::endian::little);

struct NumpyType {
  std::string_view code;
  ElementType type;
};

constexpr std::array<NumpyType, 14> numpy_types{{
    {"b1", ElementType::boolean},
    {"i1", ElementType::int8},
    {"i2", ElementType::int16},
    {"i4", ElementType::int32},
    {"i8", ElementType::int64},
    {"u1", ElementType::uint8},
    {"u2", ElementType::uint16},
    {"u4", ElementType::uint32},
    {"u8", ElementType::uint64},
    {"f2", ElementType::float16},
    {"f4", ElementType::float32},
    {"f8", ElementType::float64},
    {"c8", ElementType::complex64},
    {"c16", ElementType::complex128},
}};

// How one element lies in the file.
struct Layout {
  ElementType type = ElementType::unknown;
  std::size_t bytes = 0;
  std::size_t word_bytes = 1;  // What byte order applies to: a number, half of a complex one, or a character.
  bool big_endian = false;
};

Layout layout_of(std::string_view dtype) {
  const bool big_endian = dtype.starts_with('>');
  const std::string_view code = dtype.substr(dtype.find_first_of("<>|=") == 0 ? 1 : 0);
  if (const auto* found = std::ranges::find(numpy_types, code, &NumpyType::code); found != numpy_types.end()) {
    const std::size_t bytes = byte_width(found->type);
    return {found->type, bytes, code.starts_with('c') ? bytes / 2 : bytes, big_endian};
  }
  if (code.starts_with('U') || code.starts_with('S')) {
    std::uint32_t length = 0;
    const char* end = code.data() + code.size();
    const std::size_t word_bytes = code.starts_with('U') ? sizeof(char32_t) : 1;
    if (std::from_chars(code.data() + 1, end, length).ptr == end && length > 0) {
      return {ElementType::string, length * word_bytes, word_bytes, big_endian};
    }
  }
  if (code.starts_with('O')) io::reject_npy("the array holds pickled Python objects, which nir never loads");
  io::reject_npy(fmt::format("no tensor has the dtype '{:.40}'", dtype));
}

// Copies elements that are stored with the first axis varying fastest.
void copy_from_fortran_order(std::string_view stored, const Extents& extents, std::size_t width, std::byte* target) {
  std::vector<std::size_t> strides;
  std::size_t stride = width;
  for (const std::int64_t extent : extents) strides.push_back(std::exchange(stride, stride * extent));
  for (std::size_t position = 0; position < stored.size() / width; ++position) {
    std::size_t offset = 0;
    std::size_t rest = position;
    for (std::size_t axis = extents.size(); axis-- > 0; rest /= extents[axis]) {
      offset += rest % extents[axis] * strides[axis];
    }
    std::memcpy(target + (position * width), &stored[offset], width);
  }
}

// Row-major and little-endian.
void copy_elements(std::string_view stored, const io::NpyHeader& header, const Layout& layout,
                   std::span<std::byte> target) {
  if (header.fortran_order) {
    copy_from_fortran_order(stored, header.extents, layout.bytes, target.data());
  } else {
    std::ranges::copy(std::as_bytes(std::span(stored)), target.begin());
  }
  for (std::size_t word = 0; layout.big_endian && word < target.size(); word += layout.word_bytes) {
    std::ranges::reverse(target.subspan(word, layout.word_bytes));
  }
  if (layout.type == ElementType::boolean) {
    for (std::byte& truth : target) truth = std::min(truth, std::byte{1});
  }
}

template <class To, class From>
std::basic_string<To> recoded(std::basic_string_view<From> text) {
  try {
    return boost::locale::conv::utf_to_utf<To>(text.data(), text.data() + text.size(), boost::locale::conv::stop);
  } catch (const boost::locale::conv::conversion_error&) {
    io::reject_npy("a string is not valid Unicode");
  }
}

template <class Character>
Tensor decode_strings(std::string_view stored, const io::NpyHeader& header, const Layout& layout) {
  std::basic_string<Character> characters(stored.size() / sizeof(Character), 0);
  copy_elements(stored, header, layout, std::as_writable_bytes(std::span(characters)));
  const std::size_t length = layout.bytes / sizeof(Character);
  std::vector<std::string> strings;
  for (std::size_t start = 0; start < characters.size(); start += length) {
    auto text = std::basic_string_view<Character>(characters).substr(start, length);
    text = text.substr(0, text.find_last_not_of(Character{0}) + 1);
    if constexpr (sizeof(Character) == 1) {
      strings.emplace_back(text);
    } else {
      strings.push_back(recoded<char>(text));
    }
  }
  return Tensor::of_strings(header.extents, std::move(strings));
}

std::string encode_strings(const Tensor& tensor) {
  std::vector<std::u32string> strings;
  std::size_t length = 1;
  for (const std::string_view text : tensor.values<std::string_view>()) {
    length = std::max(length, strings.emplace_back(recoded<char32_t>(text)).size());
  }
  std::string bytes = io::encode_npy_header({.dtype = fmt::format("<U{}", length), .extents = tensor.extents()});
  for (std::u32string text : strings) {
    text.resize(length);
    bytes.append(reinterpret_cast<const char*>(text.data()), length * sizeof(char32_t));
  }
  return bytes;
}

}  // namespace

Tensor decode_npy(std::string_view bytes) {
  const io::NpyHeader header = io::take_npy_header(bytes);
  const Layout layout = layout_of(header.dtype);
  const auto count = static_cast<std::size_t>(element_count(header.extents));
  if (bytes.size() % layout.bytes != 0 || bytes.size() / layout.bytes != count) {
    io::reject_npy(fmt::format("{}the header promises {} elements of {} bytes, and {} bytes follow it",
                               bytes.size() / layout.bytes < count ? "the file is cut short: " : "", count,
                               layout.bytes, bytes.size()));
  }
  if (layout.type == ElementType::string) {
    return layout.word_bytes == 1 ? decode_strings<char>(bytes, header, layout)
                                  : decode_strings<char32_t>(bytes, header, layout);
  }
  Tensor tensor = Tensor::uninitialized(layout.type, header.extents);
  copy_elements(bytes, header, layout, tensor.writable_bytes());
  return tensor;
}

std::string encode_npy(const Tensor& tensor) {
  const ElementType type = tensor.element_type();
  if (type == ElementType::string) return encode_strings(tensor);
  const auto* found = std::ranges::find(numpy_types, type, &NumpyType::type);
  if (found == numpy_types.end()) {
    if (is_float(type)) return encode_npy(tensor.as(ElementType::float32));
    return encode_npy(tensor.as(is_unsigned(type) ? ElementType::uint8 : ElementType::int8));
  }
  const std::string dtype = fmt::format("{}{}", byte_width(type) == 1 ? '|' : '<', found->code);
  return io::encode_npy_header({.dtype = dtype, .extents = tensor.extents()})
      .append(std::string_view(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()));
}

Tensor read_npy(const std::filesystem::path& path) {
  const Buffer bytes = io::read_file(path);
  try {
    return decode_npy(bytes.text());
  } catch (const Error& error) {
    io::reject_npy(fmt::format("{}: {}", path.string(), error.diagnostics().front().message));
  }
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) { io::write_file(path, encode_npy(tensor)); }

}  // namespace nir
