#pragma once

#include <cstdint>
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

namespace checking {
class Journal;
}  // namespace checking

/// These files, and the models and bundles in and below these folders: sorted, and each once however many links lead
/// to its folder. A folder that cannot be listed is among them, so that checking it says why.
/// Throws `Error` if one of the paths does not exist.
std::vector<std::filesystem::path> find_models(std::span<const std::filesystem::path> paths);

struct ZooOptions {
  /// Its `threads` is the number of cores for the whole run. After a stop, `check_zoo` throws as `check` does, and what
  /// was done is in the results file and has been shown to `on_checked`.
  CheckOptions check;
  /// Seconds for each model.
  double timeout = 300;
  /// Bytes that each model may allocate; mapped files do not count. 0 stands for half of the machine's memory.
  std::int64_t memory = 0;
  /// If not empty, a `ResultsFile` is kept there.
  std::filesystem::path results;
  /// Goes on from what that file already has. Without this, it must be missing or empty.
  bool resume = false;
  /// Sees each file as it is done, those from an earlier run first.
  std::function<void(const std::filesystem::path&, std::span<const CheckResult>)> on_checked;
};

/// `check` for each file, in worker processes, so that a crash, a hang or a huge model costs one entry.
/// The results are in the order of the files. The workers are forked, so it throws `Error` in a process that has other
/// threads; there, use `check` and `ResultsFile` with a pool of processes.
std::vector<CheckResult> check_zoo(std::span<const std::filesystem::path> files, const ZooOptions& options = {});

/// A JSON Lines file, with a line for each model, that survives the death of its writer. It is locked while this lives.
class ResultsFile {
 public:
  /// Opens `options.results` for a run over `files`. Throws `Error`, and leaves the file alone, if another run has it,
  /// or it holds anything and is not to be resumed, is no results file, or was made with other `CheckOptions`.
  ResultsFile(std::span<const std::filesystem::path> files, const ZooOptions& options);

  /// The results that an earlier run left for this file, unless another build of nir made them, one of their
  /// `sources` has changed, or they were stopped under other limits.
  std::optional<std::vector<CheckResult>> earlier(const std::filesystem::path& file) const;
  /// Writes all the results for one of the run's files at once. Throws `Error`.
  void append(const std::filesystem::path& file, std::span<const CheckResult> results);

 private:
  std::string limits_;
  std::map<std::string, Stamp> stamps_;
  std::map<std::string, std::vector<CheckResult>> earlier_;
  std::shared_ptr<checking::Journal> journal_;
};

}  // namespace nir
