#include "src/io/zstd.hpp"

#include <array>
#include <memory>
#include <new>
#include <string>

#include <zstd.h>

namespace nir::io {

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
