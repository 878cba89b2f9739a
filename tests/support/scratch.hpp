#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "src/io/write.hpp"

namespace nir::test {

/// A fresh folder that goes away with all that is in it.
class Scratch {
 public:
  Scratch() {
    std::string pattern = std::filesystem::temp_directory_path() / "nir-XXXXXX";
    folder_ = mkdtemp(pattern.data());
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  const std::filesystem::path& folder() const { return folder_; }

  std::filesystem::path write(std::string_view name, std::string_view contents) const {
    io::write_file(folder_ / name, contents);
    return folder_ / name;
  }

 private:
  std::filesystem::path folder_;
};

}  // namespace nir::test
