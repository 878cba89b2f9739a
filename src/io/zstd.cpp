#include "src/io/zstd.hpp"

#include <array>
#include <memory>
#include <new>
#include <string>

#include <zstd.h>

namespace nir::io {
namespace {

class Decompressor {
 public:
  Decompressor(Stream stream, std::filesystem::path name) : stream_(std::move(stream)), name_(std::move(name)) {
    if (!context_) throw std::bad_alloc();
  }

  std::string next() {
    std::string piece(ZSTD_DStreamOutSize(), '\0');
    ZSTD_outBuffer to{.dst = piece.data(), .size = piece.size()};
    while (to.pos == 0) {
      if (from_.pos == from_.size) {
        from_ = {.src = block_.data(), .size = std::fread(block_.data(), 1, block_.size(), stream_.get())};
        if (std::ferror(stream_.get()) != 0) fail_to("read", name_);
      }
      if (from_.size == 0 && !inside_frame_) break;
      const std::size_t status = ZSTD_decompressStream(context_.get(), &to, &from_);
      if (ZSTD_isError(status) != 0) {
        reject(fmt::format("it is damaged, or of another kind ({})", ZSTD_getErrorName(status)));
      }
      inside_frame_ = status != 0;
      if (from_.size == 0 && to.pos == 0 && inside_frame_) reject("it is cut short");
    }
    piece.resize(to.pos);
    return piece;
  }

 private:
  [[noreturn]] void reject(std::string_view why) const {
    throw Error(Failure::unreadable, "cannot-read", fmt::format("cannot read \"{}\": {}", name_.string(), why));
  }

  Stream stream_;
  std::filesystem::path name_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::string block_ = std::string(ZSTD_DStreamInSize(), '\0');
  ZSTD_inBuffer from_{};
  bool inside_frame_ = false;
};

}  // namespace

Pieces open_zstd_stream(Stream stream, const std::filesystem::path& name) {
  if (!stream) fail_to("read", name);
  return std::bind_front(&Decompressor::next, std::make_shared<Decompressor>(std::move(stream), name));
}

Pieces open_zstd_file(const std::filesystem::path& path) {
  return open_zstd_stream(Stream(std::fopen(path.c_str(), "rbe")), path);
}

void write_zstd_file(const std::filesystem::path& path, const std::function<void(const Sink&)>& contents) {
  const auto compressed = [&](const Sink& sink) {
    const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    if (!context) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    std::string block(ZSTD_CStreamOutSize(), '\0');
    const auto compress = [&](std::string_view piece, ZSTD_EndDirective mode) {
      ZSTD_inBuffer from{.src = piece.data(), .size = piece.size()};
      for (bool more = true; more;) {
        ZSTD_outBuffer to{.dst = block.data(), .size = block.size()};
        const std::size_t left = ZSTD_compressStream2(context.get(), &to, &from, mode);
        if (ZSTD_isError(left) != 0) throw std::bad_alloc();  // Nothing else can make compression fail.
        sink({block.data(), to.pos});
        more = mode == ZSTD_e_end ? left > 0 : from.pos < from.size;
      }
    };
    contents([&](std::string_view piece) { compress(piece, ZSTD_e_continue); });
    compress({}, ZSTD_e_end);
  };
  write_files(std::array{NewFile{.path = path, .stream = compressed}});
}

}  // namespace nir::io
