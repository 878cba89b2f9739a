#include "src/cli/interruption.hpp"

#include <atomic>
#include <csignal>
#include <string_view>
#include <utility>

#include <pthread.h>
#include <unistd.h>

namespace nir::cli {
namespace {

struct Interrupts {
  pthread_t main_thread = pthread_self();
  std::atomic<bool> are_caught = false;
  std::stop_source stop;
};

// Never destroyed, since a signal may come while the process exits.
Interrupts& interrupts() {
  static auto* const state = new Interrupts;
  return *state;
}

void handle_interrupt(int number) {
  if (interrupts().are_caught) {
    interrupts().stop.request_stop();
  } else if (pthread_equal(pthread_self(), interrupts().main_thread) == 0) {
    // That thread holds signals back while it has a temporary file.
    pthread_kill(interrupts().main_thread, number);
  } else {
    _exit(std::to_underlying(end_unfinished()));
  }
}

}  // namespace

void exit_on_interrupts() {
  interrupts().are_caught = false;
  static_cast<void>(std::signal(SIGINT, handle_interrupt));
  static_cast<void>(std::signal(SIGTERM, handle_interrupt));
  // nohup ignores it.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) static_cast<void>(std::signal(SIGHUP, handle_interrupt));
}

void catch_interrupts() { interrupts().are_caught = true; }
bool was_interrupted() { return interrupts().stop.stop_requested(); }
std::stop_token interruption() { return interrupts().stop.get_token(); }

// The signal handler calls this too.
Exit end_unfinished() {
  constexpr std::string_view line = "error: the run was interrupted, and is unfinished [interrupted]\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
  return Exit::refused;
}

}  // namespace nir::cli
