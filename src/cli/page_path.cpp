#include "src/cli/page_path.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <system_error>

#include <fmt/format.h>

#include "src/cli/command.hpp"

namespace nir::cli {

void check_page_path(const std::string& path) {
  namespace fs = std::filesystem;
  if (path.empty()) return;
  std::error_code missing;
  if (!fs::is_directory(fs::absolute(path).parent_path(), missing) || fs::is_directory(path, missing)) {
    reject_usage(fmt::format("--html must name a file in a folder that exists, not \"{}\"", path));
  }
  // As after `--html *.onnx`, or with the page's name left out.
  std::string extension = fs::path(path).extension();
  std::ranges::transform(extension, extension.begin(), [](unsigned char letter) { return std::tolower(letter); });
  if (extension != ".html" && extension != ".htm" && fs::is_regular_file(path, missing)) {
    reject_usage(fmt::format("--html would replace \"{}\", which is not named as a page", path));
  }
}

}  // namespace nir::cli
