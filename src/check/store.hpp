#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <nir/load.hpp>

#include "src/check/stamps.hpp"
#include "src/io/file.hpp"

namespace nir::checking {

/// Where models and their test data lie: the file system, or the inside of a bundle. The methods throw `Error`.
class Store {
 public:
  virtual ~Store() = default;

  /// Those that are to be checked.
  virtual std::vector<std::filesystem::path> models() const = 0;
  /// Returns a faulty model too.
  virtual Model load(const std::filesystem::path& model, const ShapeChoices& shapes) const = 0;
  /// The names of what a folder holds, in any order. Those that do not concern test data may be left out.
  virtual std::vector<std::string> list(const std::filesystem::path& folder) const = 0;
  virtual Buffer read(const std::filesystem::path& file) const = 0;
};

std::unique_ptr<Store> open_on_disk(const std::filesystem::path& model, io::Access access, Stamping& stamping);
/// A tar archive, which may be gzipped. Nothing is unpacked to disk.
std::unique_ptr<Store> open_bundle(const std::filesystem::path& bundle, io::Access access);

}  // namespace nir::checking
