#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <nir/points.hpp>
#include <nir/problem.hpp>

#include "src/cli/command.hpp"

namespace nir::cli {

/// A decimal, or a fraction such as 8/255, exactly. Throws `Error`, naming the option.
Number parse_number(std::string_view text, std::string_view option);

/// Notes how a neighbourhood is read, for each quantized input.
void tell_units(const Model& model, const Neighbourhood& around);

/// A box or a ball of inputs that is given on the command line instead of in a query.
class RegionOptions {
 public:
  /// A command's own options, followed by `--around`, `--radius` and `--clip`.
  std::vector<Option> after(std::vector<Option> options);
  Option range_option();
  Option norm_option();

  /// How many regions were given, the query's among them. Throws `Error` if one is incomplete.
  int count(const std::string& query_path) const;

  bool has_centre() const { return !around_.empty(); }
  bool has_radius() const { return !radius_.empty(); }
  /// Needs a centre. Without a radius it is zero.
  Neighbourhood neighbourhood(const Graph& model) const;
  /// Those that it has read.
  std::vector<std::string> files() const;
  const std::optional<Points>& points() const { return points_; }

  ModelPair pose_comparison(const Model& first, const Model& second) const;

  /// With a query that holds throughout the box.
  Problem pose_box(const Model& model, const LowerOptions& options = {}) const;

  /// Asks whether the top class can change from `label`, which by default is the class of the point.
  Problem pose_robustness(const Model& model, std::optional<std::int64_t> label) const;

 private:
  std::string around_;
  std::string radius_;
  std::string clip_;
  std::string range_;
  std::string norm_;
  mutable std::optional<Points> points_;  // A pipe can be read only once.
};

}  // namespace nir::cli
