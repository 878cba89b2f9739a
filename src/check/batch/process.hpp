#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <sys/types.h>

namespace nir::checking {

/// A forked process with a pipe to its parent. It does not outlive this object, nor the parent.
class ChildProcess {
 public:
  using Send = std::function<void(std::string_view)>;

  /// Runs `work` in the child, which may allocate `memory` bytes beyond what it inherits.
  /// Throws `Error` if it cannot be started, as when this process has other threads.
  ChildProcess(std::int64_t memory, const std::function<void(const Send&)>& work);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  /// To poll.
  int descriptor() const { return pipe_; }
  /// Appends some of what the child has sent, waiting if there is nothing yet. False once it has ended.
  bool receive(std::string& received) const;
  /// Kills it if it still runs, and says how it ended, such as "was ended by signal 11 (Segmentation fault)".
  std::string stop();

 private:
  pid_t id_ = 0;
  int pipe_ = -1;
};

/// The machine's, in bytes.
std::int64_t physical_memory();

}  // namespace nir::checking
