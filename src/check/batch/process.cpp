#include "src/check/batch/process.hpp"

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/io/file.hpp"

namespace nir::checking {
namespace {

Error cannot_start(std::string_view cause) {
  return {Failure::unsupported, "cannot-start-worker", fmt::format("cannot start a worker: {}", cause)};
}

// A number from what the kernel says of this process, or 0.
std::uint64_t status_field(std::string_view status, std::string_view name) {
  const std::size_t digits = status.find_first_of("0123456789", status.find(fmt::format("\n{}:", name)));
  std::uint64_t number = 0;
  if (digits != std::string_view::npos) std::from_chars(status.begin() + digits, status.end(), number);
  return number;
}

void lower_limit(int resource, rlim_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = std::min(limit.rlim_cur, most);
  setrlimit(resource, &limit);
}

void confine(pid_t parent, std::uint64_t data_bytes) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(EXIT_FAILURE);
  // A terminal or a scheduler sends these to the parent too, which must not live to blame a model.
  for (const int request : {SIGINT, SIGTERM, SIGHUP}) std::signal(request, SIG_IGN);
  lower_limit(RLIMIT_CORE, 0);
  lower_limit(RLIMIT_DATA, data_bytes);
}

void send_all(int pipe, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = TEMP_FAILURE_RETRY(write(pipe, bytes.data(), bytes.size()));
    if (sent < 0) _exit(EXIT_FAILURE);
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
}

// Never returns into the parent's code, nor runs its destructors.
[[noreturn]] void run_child(int pipe, const std::function<void(const ChildProcess::Send&)>& work) {
  try {
    work([pipe](std::string_view bytes) { send_all(pipe, bytes); });
  } catch (...) {
    _exit(EXIT_FAILURE);
  }
  _exit(EXIT_SUCCESS);
}

}  // namespace

ChildProcess::ChildProcess(std::int64_t memory, const std::function<void(const Send&)>& work) {
  const Buffer status = io::read_raw_file("/proc/self/status");
  // A lock that another thread holds would stay locked in the child for ever.
  if (status_field(status.text(), "Threads") > 1) throw cannot_start("this process has started threads");
  const std::uint64_t inherited = status_field(status.text(), "VmData") * 1024;

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw cannot_start(std::generic_category().message(errno));
  const pid_t parent = getpid();
  id_ = fork();
  if (id_ == 0) {
    confine(parent, inherited + static_cast<std::uint64_t>(memory));
    run_child(ends[1], work);
  }
  const int cause = errno;
  pipe_ = ends[0];
  close(ends[1]);
  if (id_ < 0) {
    close(pipe_);
    throw cannot_start(std::generic_category().message(cause));
  }
}

ChildProcess::~ChildProcess() {
  if (id_ != 0) stop();
  close(pipe_);
}

bool ChildProcess::receive(std::string& received) const {
  std::array<char, 1 << 16> block;
  const ssize_t size = TEMP_FAILURE_RETRY(read(pipe_, block.data(), block.size()));
  if (size > 0) received.append(block.data(), static_cast<std::size_t>(size));
  return size > 0;
}

std::string ChildProcess::stop() {
  int status = 0;
  if (const pid_t id = std::exchange(id_, 0); id != 0) {
    kill(id, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(id, &status, 0));
  }
  if (WIFSIGNALED(status)) {
    return fmt::format("was ended by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  }
  return fmt::format("exited with status {}", WEXITSTATUS(status));
}

std::int64_t physical_memory() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

}  // namespace nir::checking
