#include "src/io/gzip.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <zlib.h>

namespace nir::io {
namespace {

constexpr std::size_t step_bytes = std::size_t{1} << 20;

/// What the trailer promises, as far as deflate could keep the promise. It only spares reallocations.
std::size_t expected_size(std::string_view bytes) {
  constexpr std::size_t best_ratio = 1032;
  std::uint32_t size = 0;
  if (bytes.size() >= sizeof size) std::memcpy(&size, bytes.data() + bytes.size() - sizeof size, sizeof size);
  return std::min<std::size_t>(size, bytes.size() * best_ratio);
}

/// Moves what one call of zlib can from the front of `input` to the end of `output`, and returns its status.
int inflate_step(z_stream& stream, std::string_view& input, std::string& output) {
  const std::size_t offered = std::min(input.size(), step_bytes);
  const std::size_t start = output.size();
  int status = Z_OK;
  output.resize_and_overwrite(start + step_bytes, [&](char* buffer, std::size_t size) {
    stream.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream.avail_in = static_cast<uInt>(offered);
    stream.next_out = reinterpret_cast<Bytef*>(buffer + start);
    stream.avail_out = step_bytes;
    status = inflate(&stream, Z_NO_FLUSH);
    return size - stream.avail_out;
  });
  input.remove_prefix(offered - stream.avail_in);
  return status;
}

}  // namespace

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b\x08"); }

std::string inflate_gzip(std::string_view bytes, std::string_view name, std::size_t limit) {
  constexpr int gzip_window_bits = MAX_WBITS + 16;
  z_stream stream{};
  if (inflateInit2(&stream, gzip_window_bits) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&stream, inflateEnd);

  std::string inflated;
  inflated.reserve(std::min(expected_size(bytes), limit) + step_bytes);
  while (true) {
    const int status = inflate_step(stream, bytes, inflated);
    if (inflated.size() > limit) {
      throw Error(Failure::unsupported, "limit-exceeded",
                  fmt::format("\"{}\" inflates to more than the limit of {} bytes; unpack it first", name, limit));
    }
    if (status == Z_STREAM_END) {
      if (bytes.find_first_not_of('\0') == std::string_view::npos) return inflated;
      inflateReset(&stream);
    } else if (status != Z_OK) {
      throw Error(Failure::unreadable, "bad-gzip",
                  fmt::format("cannot read \"{}\": its gzip data is {}", name,
                              stream.msg == nullptr ? "cut short" : fmt::format("damaged ({})", stream.msg)));
    }
  }
}

}  // namespace nir::io
