#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include <nir/check.hpp>

#include "src/check/batch/process.hpp"

/// The workers' side of a zoo's check. They take files from a queue by themselves, and only ever write to their parent.
namespace nir::checking {

struct Job {
  std::filesystem::path file;
  /// Of the file's first models. A worker goes on after them.
  std::vector<CheckResult> results;
  bool is_done = false;
};

/// Hands out positions in a list of jobs, each once, to this process and those that are later forked from it.
class JobQueue {
 public:
  explicit JobQueue(std::vector<std::size_t> jobs);

  std::optional<std::size_t> take();
  bool is_empty() const { return *taken_ >= jobs_.size(); }

 private:
  std::vector<std::size_t> jobs_;
  std::shared_ptr<std::atomic<std::size_t>> taken_;
};

struct Message {
  enum class Kind : std::uint8_t {
    began_file,     ///< Also stands for its model, if it has only one.
    began_member,   ///< One of several models of a bundle. `model` has only its path.
    began_reading,  ///< `model` has only the stamp of that file.
    result,
    finished_file,
    cut_short,  ///< The worker's last, if a mapped file was. `model` has only the diagnostic.
  };

  Kind kind = Kind::began_file;
  std::size_t job = 0;
  CheckResult model;
};

/// A worker's life. It ends when the queue is empty, or after a failure that may have left the process unsound.
void work(const std::vector<Job>& jobs, JobQueue& queue, const CheckOptions& options, const ChildProcess::Send& send);

}  // namespace nir::checking
