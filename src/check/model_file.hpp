#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <nir/check.hpp>

#include "src/check/stamps.hpp"
#include "src/check/store.hpp"

namespace nir::checking {

/// The models of one file, to be checked one by one. A bundle that cannot be opened counts as one.
class ModelFile {
 public:
  /// `on_stamp` hears of each of the results' sources before it is read.
  ModelFile(const std::filesystem::path& path, io::Access access, const Stamping::Listener& on_stamp = {});

  std::size_t size() const { return failure_ ? 1 : models_.size(); }
  /// For `CheckResult::path`.
  std::string title(std::size_t model) const;
  CheckResult check(std::size_t model, const CheckOptions& options);

 private:
  std::string path_;
  Sources sources_;
  Stamping stamping_;
  std::unique_ptr<Store> store_;
  std::vector<std::filesystem::path> models_;
  std::optional<CheckResult> failure_;
};

}  // namespace nir::checking
