#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <nir/problem.hpp>

#include "src/cli/command.hpp"

namespace nir::cli {

/// A box of inputs that is given on the command line instead of in a query.
class RegionOptions {
 public:
  /// A command's own options, followed by `--around`, `--radius` and `--clip`.
  std::vector<Option> after(std::vector<Option> options);
  Option range_option();

  /// How many regions were given. Throws `Error` if one is incomplete.
  int count() const;

  /// With a query that holds throughout the box.
  Problem pose_box(const Graph& graph, const LowerOptions& options = {}) const;

  /// Asks whether the top class can change from `label`, which by default is the class of the point.
  Problem pose_robustness(const Graph& graph, std::optional<std::int64_t> label) const;

 private:
  Neighbourhood neighbourhood() const;

  std::string around_;
  std::string radius_;
  std::string clip_;
  std::string range_;
};

}  // namespace nir::cli
