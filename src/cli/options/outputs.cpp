#include "src/cli/options/outputs.hpp"

#include <set>
#include <string_view>

#include <fmt/format.h>

#include "src/cli/command.hpp"
#include "src/cli/options/inputs.hpp"

namespace nir::cli {
namespace {

namespace fs = std::filesystem;

bool is_named_as_an_output(const fs::path& file) {
  constexpr std::string_view prefix = "output_";
  const std::string stem = file.stem();
  return (file.extension() == ".pb" || file.extension() == ".npy") && stem.starts_with(prefix) && stem != prefix &&
         stem.find_first_not_of("0123456789", prefix.size()) == std::string::npos;
}

}  // namespace

std::vector<fs::path> OutputOptions::paths(std::size_t count) const {
  if (folder.empty()) return {};
  check_folder(folder);
  std::vector<fs::path> files;
  while (files.size() < count) {
    const fs::path& file = files.emplace_back(
        fs::path(folder) / fmt::format("output_{}.{}", files.size(), format.empty() ? "pb" : format));
    if (!fs::exists(file)) continue;
    if (numbered_input(folder, 0)) {
      reject_usage(fmt::format("--outputs would replace \"{}\", which is part of a set of test data", file.string()));
    }
    io::require_writable(file);
  }
  return files;
}

void OutputOptions::write(const std::vector<io::NewFile>& files) const {
  if (folder.empty()) return;
  create_folder(folder);
  std::set<fs::path> outdated;
  // Beside inputs, they are what a test expects.
  if (!numbered_input(folder, 0)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      if (is_named_as_an_output(entry) && !entry.is_directory()) outdated.insert(entry);
    }
  }
  for (const io::NewFile& file : files) outdated.erase(file.path);
  io::write_files(files, std::vector(outdated.begin(), outdated.end()));
}

}  // namespace nir::cli
