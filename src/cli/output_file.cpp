#include "src/cli/output_file.hpp"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>
#include <nir/diagnostic.hpp>

#include "src/cli/command.hpp"
#include "src/io/file.hpp"

namespace nir::cli {

namespace fs = std::filesystem;

void OutputFile::check(std::string_view option, std::span<const std::string> inputs) const {
  std::error_code missing;
  if (!fs::is_directory(fs::absolute(path).parent_path(), missing) || fs::is_directory(path, missing)) {
    reject_usage(fmt::format("{} must name a file in a folder that exists, not \"{}\"", option, path));
  }
  if (!fs::is_regular_file(path, missing) || fs::is_empty(path, missing)) return;
  if (std::ranges::any_of(inputs, [&](const std::string& input) { return fs::equivalent(path, input, missing); })) {
    reject_usage(fmt::format("{} would replace \"{}\", which this command reads", option, path));
  }
  // A link is written through.
  const std::string extension = boost::to_lower_copy(fs::canonical(path, missing).extension().string());
  if (!extensions.empty() && !std::ranges::contains(extensions, extension)) {
    reject_usage(fmt::format("{} would replace \"{}\", which is no {} file", option, path, extensions.front()));
  }
}

void OutputFile::write(std::string_view contents) const { io::write_file(path, contents); }

void create_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) {
    throw Error(Failure::unreadable, "cannot-write",
                fmt::format("cannot create the folder \"{}\": {}", path, error.message()));
  }
}

}  // namespace nir::cli
