#pragma once

#include <array>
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

  /// For a command that reads one model through `load_options`.
  Option signature_option();

  /// Throws `Error` for one that is malformed, or given twice.
  ShapeChoices choices() const;

  /// With these shapes. A command never changes the files that it reads, so they are mapped.
  LoadOptions load_options(bool keep_faulty = false) const;

  /// These load through the functions of <nir/problem.hpp>, with these shapes, and tell the warnings.
  Model load_as_function(const std::string& path) const;
  std::vector<Graph> load_as_functions(const std::vector<std::string>& paths) const;
  /// Two exports name their dimensions differently, so each takes the choices that fit it. One that fits neither is
  /// refused.
  std::array<Model, 2> load_pair(const std::string& first, const std::string& second) const;

 private:
  std::vector<std::string> dims_;
  std::vector<std::string> shapes_;
  std::string signature_;
};

}  // namespace nir::cli
