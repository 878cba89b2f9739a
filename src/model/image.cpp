#include "src/model/image.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <ranges>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <png.h>
#include <turbojpeg.h>

#include "src/io/file.hpp"

namespace nir {
namespace {

constexpr std::int64_t most_pixels = 1 << 24;

[[noreturn]] void refuse_image(const std::filesystem::path& path, std::string_view why) {
  throw Error(Failure::unreadable, "bad-image", fmt::format("{}: {}", path.string(), why));
}

std::vector<std::uint8_t> room_for(const std::filesystem::path& path, const Extents& extents) {
  if (extents[0] * extents[1] > most_pixels) {
    refuse_image(path, fmt::format("it is {} by {}, past the limit of {} pixels", extents[1], extents[0], most_pixels));
  }
  return std::vector<std::uint8_t>(static_cast<std::size_t>(element_count(extents)));
}

Tensor read_png(const std::filesystem::path& path, std::string_view bytes) {
  png_image image{.version = PNG_IMAGE_VERSION};
  const std::unique_ptr<png_image, decltype(&png_image_free)> owner(&image, png_image_free);
  if (png_image_begin_read_from_memory(&image, bytes.data(), bytes.size()) == 0) refuse_image(path, image.message);
  if ((image.format & PNG_FORMAT_FLAG_LINEAR) != 0) {
    refuse_image(path, "it has 16 bits for each channel; save it with 8, or as .npy");
  }
  image.format &= PNG_FORMAT_FLAG_COLOR | PNG_FORMAT_FLAG_ALPHA;
  Extents extents{image.height, image.width, PNG_IMAGE_PIXEL_CHANNELS(image.format)};
  std::vector<std::uint8_t> pixels = room_for(path, extents);
  if (png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr) == 0) refuse_image(path, image.message);
  const auto by_pixel = pixels | std::views::chunk(extents.back());
  if ((image.format & PNG_FORMAT_FLAG_ALPHA) != 0 &&
      std::ranges::all_of(by_pixel, [](auto pixel) { return pixel.back() == UINT8_MAX; })) {
    std::vector<std::uint8_t> opaque;
    --extents.back();
    for (const auto pixel : by_pixel) opaque.append_range(pixel | std::views::take(extents.back()));
    return Tensor::of(extents, opaque);
  }
  return Tensor::of(extents, pixels);
}

Tensor read_jpeg(const std::filesystem::path& path, std::string_view bytes) {
  const std::unique_ptr<void, decltype(&tj3Destroy)> decoder(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  const auto* data = reinterpret_cast<const unsigned char*>(bytes.data());
  if (!decoder || tj3DecompressHeader(decoder.get(), data, bytes.size()) != 0) {
    refuse_image(path, tj3GetErrorStr(decoder.get()));
  }
  const bool is_grey = tj3Get(decoder.get(), TJPARAM_COLORSPACE) == TJCS_GRAY;
  const Extents extents{tj3Get(decoder.get(), TJPARAM_JPEGHEIGHT), tj3Get(decoder.get(), TJPARAM_JPEGWIDTH),
                        is_grey ? 1 : 3};
  if (extents[0] <= 0 || extents[1] <= 0) refuse_image(path, "it holds no image");
  std::vector<std::uint8_t> pixels = room_for(path, extents);
  if (tj3Decompress8(decoder.get(), data, bytes.size(), pixels.data(), 0, is_grey ? TJPF_GRAY : TJPF_RGB) != 0) {
    refuse_image(path, tj3GetErrorStr(decoder.get()));
  }
  return Tensor::of(extents, pixels);
}

}  // namespace

Tensor read_image(const std::filesystem::path& path) {
  const Buffer bytes = io::read_file(path);
  return bytes.text().starts_with("\xFF\xD8") ? read_jpeg(path, bytes.text()) : read_png(path, bytes.text());
}

}  // namespace nir
