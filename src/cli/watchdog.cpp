#include "src/cli/watchdog.hpp"

#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "src/cli/console.hpp"
#include "src/io/read_log.hpp"

namespace nir::cli {
namespace {

using namespace std::chrono_literals;

/// False if it was woken early.
bool sleep_for(std::chrono::milliseconds time, const std::stop_token& dismissed) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  return !std::condition_variable_any().wait_for(lock, dismissed, time, [&] { return dismissed.stop_requested(); });
}

[[noreturn]] void end_process(const Watchdog::LastWords& last_words, const io::ReadLog& files) {
  Exit status = Exit::refused;
  try {
    files.require_unchanged();
    status = last_words();
  } catch (const Error& error) {
    tell(error.diagnostics());
  }
  std::_Exit(std::to_underlying(status));
}

}  // namespace

Watchdog::Watchdog(std::optional<double> seconds, LastWords last_words) {
  catch_interrupts();
  thread_ = std::jthread([this, seconds, files = io::ReadLog::current(),
                          last_words = std::move(last_words)](const std::stop_token& dismissed) {
    const Stopwatch stopwatch;
    while (!was_interrupted() && (!seconds || stopwatch.elapsed().count() < *seconds)) {
      if (!sleep_for(20ms, dismissed)) return;
    }
    if (was_interrupted()) stop_.request_stop();
    if (last_words && sleep_for(500ms, dismissed)) end_process(last_words, *files);
  });
}

}  // namespace nir::cli
