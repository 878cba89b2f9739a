#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <nir/check.hpp>

/// Checking many files.
namespace nir {

/// Whether the name ends as a model's or a bundle's does, in any letter case.
bool has_model_name(const std::filesystem::path& path);

/// These files, and the models and bundles in and below these folders: sorted, and each once however many links lead
/// to its folder. A folder that cannot be listed is among them, so that checking it says why.
/// Throws `Error` if one of the paths does not exist.
std::vector<std::filesystem::path> find_models(std::span<const std::filesystem::path> paths);

struct ZooOptions {
  /// Its `threads` is the number of cores for the whole run.
  CheckOptions check;
  /// Seconds for each model.
  double timeout = 300;
  /// Bytes that each model may allocate; mapped files do not count. 0 stands for half of the machine's memory.
  std::int64_t memory = 0;
  /// If not empty, a `ResultsFile` is kept there.
  std::filesystem::path results;
  /// Keeps what that file already has, instead of starting it anew.
  bool resume = false;
  /// Sees each file as it is done, those from an earlier run first.
  std::function<void(const std::filesystem::path&, std::span<const CheckResult>)> on_checked;
};

/// `check` for each file, in worker processes, so that a crash, a hang or a huge model costs one entry.
/// The results are in the order of the files. The workers are forked, so it throws `Error` in a process that has other
/// threads; there, use `check` and `ResultsFile` with a pool of processes.
std::vector<CheckResult> check_zoo(std::span<const std::filesystem::path> files, const ZooOptions& options = {});

/// A JSON Lines file, with a line for each model, that survives the death of its writer.
class ResultsFile {
 public:
  /// Opens `options.results` for a run over `files`. On resuming it drops a line that was cut short, the entries of
  /// files that have changed since, and those that were stopped under other limits. Throws `Error`, and leaves the file
  /// alone, if it is to be resumed but is no results file or was made with other `CheckOptions`.
  ResultsFile(std::span<const std::filesystem::path> files, const ZooOptions& options);

  /// The results that an earlier run left for this file, if any.
  std::optional<std::vector<CheckResult>> earlier(const std::filesystem::path& file) const;
  /// Writes all the results for one of the run's files at once. Throws `Error`.
  void append(const std::filesystem::path& file, std::span<const CheckResult> results);

 private:
  /// Fills `earlier_`, and returns the lines that stay.
  std::string read_earlier();

  std::filesystem::path path_;
  std::string options_;
  std::string limits_;
  std::map<std::string, std::string> stamps_;
  std::map<std::string, std::vector<CheckResult>> earlier_;
  std::shared_ptr<std::FILE> stream_;
};

}  // namespace nir
