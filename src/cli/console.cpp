#include "src/cli/console.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <system_error>

#include <sys/ioctl.h>
#include <unistd.h>

#include "src/cli/interruption.hpp"
#include "src/io/read_log.hpp"

namespace nir::cli {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_terminal(int descriptor) { return isatty(descriptor) == 1 && environment("TERM") != "dumb"; }

report::Style style_of(int descriptor) {
  report::Style style;
  if (!is_terminal(descriptor)) return style;
  style.colour = environment("NO_COLOR").empty();
  if (winsize size{}; ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    style.columns = std::clamp<std::size_t>(size.ws_col, 40, 120);
  }
  return style;
}

bool write_all(std::FILE* stream, std::string_view text) {
  return text.empty() || (std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0);
}

}  // namespace

void print(std::string_view text) {
  if (const io::ReadLog* files = io::ReadLog::current()) files->require_unchanged();
  // A terminal that has hung up gives EIO.
  if (write_all(stdout, text) || errno == EPIPE || (errno == EIO && was_interrupted())) return;
  const std::string cause = std::generic_category().message(errno);
  throw Error(Failure::unreadable, "cannot-write", "cannot write to standard output: " + cause);
}

void print_json(const report::Json& document) { print(to_string(document) + '\n'); }

void tell(std::string_view text) { write_all(stderr, text); }

void tell(const std::vector<Diagnostic>& diagnostics) {
  const report::Style style = stderr_style();
  for (const Diagnostic& diagnostic : diagnostics) tell(report::diagnostic_line(diagnostic, style));
}

void tell(Severity severity, std::string_view message) {
  tell(report::diagnostic_line({.severity = severity, .message = std::string(message)}, stderr_style()));
}

bool stdout_is_terminal() { return is_terminal(STDOUT_FILENO); }

report::Style stdout_style() { return style_of(STDOUT_FILENO); }
report::Style stderr_style() { return style_of(STDERR_FILENO); }

void show_progress(std::string_view line) {
  constexpr const char* erase_line = "\r\x1b[K";
  if (is_terminal(STDERR_FILENO)) tell(erase_line + std::string(line));
}

void clear_progress() { show_progress(""); }

}  // namespace nir::cli
