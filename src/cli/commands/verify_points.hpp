#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "src/cli/options/region.hpp"
#include "src/cli/options/search.hpp"
#include "src/cli/options/shapes.hpp"

namespace nir::cli {

/// `nir verify --around` with `--labels` or `--largest-radius`.
class VerifyPoints {
 public:
  /// What the command's other options say.
  struct Context {
    const std::string& model_path;
    const ShapeOptions& shapes;
    const RegionOptions& region;
    std::optional<std::int64_t> label;
    SearchOptions search;
    const std::string& expected;
    bool json = false;
  };

  /// A command's own options, followed by these two.
  std::vector<Option> after(std::vector<Option> options);
  bool is_given() const { return !labels_path_.empty() || largest_radius_; }

  Exit run(Context context) const;

 private:
  void check_usage(const Context& context) const;

  std::string labels_path_;
  bool largest_radius_ = false;
};

}  // namespace nir::cli
