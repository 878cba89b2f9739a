#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <nir/check.hpp>

/// Which results of a check fail a build.
namespace nir {

/// The entries of a results file, or of what `nir check --json` printed, from any version of nir. They are taken as
/// they stand, whatever has become of the models. Throws `Error`.
std::vector<CheckResult> read_check_results(const std::filesystem::path& path);

/// The findings of an earlier run, which are accepted.
class Baseline {
 public:
  /// Of several results for one path, the last counts.
  explicit Baseline(std::span<const CheckResult> results);

  bool has(const CheckResult& model) const;
  /// For each of the model's diagnostics, whether the earlier run lacked it. See `finding_key`.
  std::vector<bool> are_new(const CheckResult& model) const;

 private:
  std::map<std::string, std::map<std::string, std::size_t>> counts_;  // By path, and then by key.
};

/// Equal for the same finding in two runs. It has the severity, code, node and operator, and the names that the message
/// quotes, but not its wording or its numbers.
std::string finding_key(const Diagnostic& diagnostic);

struct Gate {
  bool strict = false;             ///< Warnings fail too.
  bool allow_unsupported = false;  ///< What is beyond nir does not fail.
  std::optional<Baseline> baseline;

  /// For each of the model's diagnostics, whether it fails the model.
  std::vector<bool> failing(const CheckResult& model) const;
  bool fails(const CheckResult& model) const;
};

/// SARIF 2.1.0, with a result for each error and warning. Those that fail the gate have the level "error".
/// `unfinished` are the files that the run did not get through.
std::string to_sarif(std::span<const CheckResult> models, const Gate& gate,
                     std::span<const std::string> unfinished = {});

}  // namespace nir
