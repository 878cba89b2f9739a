#pragma once

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>
#include <system_error>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>

namespace nir::io {

struct CloseStream {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using Stream = std::unique_ptr<std::FILE, CloseStream>;

// Throws the `Error` for what errno says. The verb is "read" or "write".
[[noreturn]] inline void fail_to(std::string_view verb, const std::filesystem::path& path) {
  const std::error_code cause(errno, std::generic_category());
  throw Error(Failure::unreadable, fmt::format("cannot-{}", verb),
              fmt::format("cannot {} \"{}\": {}", verb, path.string(),
                          cause == std::errc::is_a_directory ? "it is a folder, not a file" : cause.message()));
}

}  // namespace nir::io
