#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nir/diagnostic.hpp>
#include <nir/load.hpp>
#include <nir/sources.hpp>
#include <nir/verify.hpp>

/// Verifying a list of instances, as VNN-COMP writes them.
namespace nir {

namespace checking {
class Journal;
}  // namespace checking

struct Instance {
  std::string model;  ///< One path, or several as `parse_model_list` reads them.
  std::string query;
  std::optional<double> timeout;  ///< In seconds, loading included.
  std::filesystem::path folder;   ///< What the paths are relative to.
};

/// Reads rows of `model,query[,timeout]`. A header and further columns are passed over. Throws `Error`.
std::vector<Instance> read_instances(const std::filesystem::path& list);

struct InstanceOptions {
  ShapeChoices shapes;
  /// The instance's timeout replaces this one. `on_progress` is called during loading too.
  VerifyOptions search;
  std::function<void(const Diagnostic&)> on_warning;
};

struct InstanceResult {
  std::string model;
  std::string query;
  std::optional<Verdict> verdict;  ///< Nothing after an error.
  std::string reason;              ///< For the error, or for `unknown`.
  std::string arithmetic;          ///< What the verdict covers.
  std::vector<Runtime> runtimes;
  double seconds = 0;
  std::uint64_t domains = 0;
  Sources sources;  ///< With the external weights.

  /// The verdict, or "error".
  std::string_view outcome() const { return verdict ? to_string(*verdict) : "error"; }
};

/// Loads and verifies in a worker process, so that the timeout covers loading, and a crash costs one instance. Faults
/// are in the result. The worker is forked, so this throws `Error` in a process that has other threads.
InstanceResult verify_instance(const Instance& instance, const InstanceOptions& options = {});

/// One line of JSON, in ASCII, with the members of the result, but for `sources`, under their own names.
std::string to_json(const InstanceResult& result);

/// A JSON Lines file, with a line for each instance, that survives the death of its writer. It is locked while this
/// lives.
class InstanceResultsFile {
 public:
  /// Opens it for a run over `instances`. Throws `Error`, and leaves the file alone, if another run has it, or it holds
  /// anything and is not to be resumed, is no results file, or was made with other shapes or another arithmetic.
  InstanceResultsFile(std::span<const Instance> instances, const InstanceOptions& options,
                      const std::filesystem::path& path, bool resume);

  /// What an earlier run found, unless another build of nir did, one of its `sources` has changed, or the instance
  /// stayed open under other limits.
  std::optional<InstanceResult> earlier(const Instance& instance) const;
  /// For one of the run's instances. Throws `Error`.
  void append(const Instance& instance, const InstanceResult& result);

 private:
  std::string limits_of(const Instance& instance) const;

  std::size_t memory_;
  /// Both by model and query. A result comes with the limits that it had.
  std::map<std::string, std::vector<Stamp>> stamps_;
  std::multimap<std::string, std::pair<InstanceResult, std::string>> earlier_;
  std::shared_ptr<checking::Journal> journal_;
};

}  // namespace nir
