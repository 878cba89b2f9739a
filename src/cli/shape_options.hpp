#pragma once

#include <string>
#include <vector>

#include <nir/load.hpp>

#include "src/cli/command.hpp"

namespace nir::cli {

/// `--dim` and `--shape`, for every command that reads a model.
class ShapeOptions {
 public:
  /// A command's own options, followed by these two.
  std::vector<Option> after(std::vector<Option> options);

  /// Throws `Error` for one that is malformed, or given twice.
  ShapeChoices choices() const;

  /// Loads a model that can be run, with these shapes, and tells its warnings.
  Model load(const std::string& path) const;
  /// The same, but float32 weights in a float64 model are no fault: over the reals, widths make no difference.
  Model load_as_function(const std::string& path) const;
  /// Each file is read once, so that the networks that run it share its weights.
  std::vector<Graph> load_as_functions(const std::vector<std::string>& paths) const;

 private:
  std::vector<std::string> dims_;
  std::vector<std::string> shapes_;
};

}  // namespace nir::cli
