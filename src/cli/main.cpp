#include <algorithm>
#include <array>
#include <csignal>
#include <exception>
#include <filesystem>
#include <new>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <nir/diagnostic.hpp>

#include "src/cli/command.hpp"
#include "src/cli/console.hpp"
#include "src/cli/interruption.hpp"
#include "src/cli/parser.hpp"
#include "src/io/read_log.hpp"

namespace nir::cli {
namespace {

Exit dispatch(std::span<char*> words) {
  // With it, no output replaces an input, and none comes of a file that changed while it was read.
  const io::ReadLog files;
  // In the order in which the help lists them.
  const std::array commands{
      inspect_command(), run_command(),     check_command(), convert_command(), verify_command(),
      bounds_command(),  compare_command(), diff_command(),  ops_command(),     supports_command(),
  };
  std::vector<std::string> arguments(words.begin() + 1, words.end());
  if (std::filesystem::path(words.front()).filename() == "nir-inspect") arguments.insert(arguments.begin(), "inspect");
  Command* command = parse(commands, std::move(arguments));
  return command != nullptr ? command->execute() : Exit::done;
}

Exit dispatch_and_explain(std::span<char*> words) {
  try {
    return dispatch(words);
  } catch (const Error& error) {
    tell(error.diagnostics());
    if (!std::ranges::contains(error.diagnostics(), Severity::error, &Diagnostic::severity)) {
      tell(Severity::error, "this command cannot go on, for the reasons above");
    }
    if (error.failure() == Failure::invalid) return Exit::failed;
  } catch (const std::bad_alloc&) {
    tell("error: out of memory\n");
  } catch (const std::exception& error) {
    tell(Severity::error, error.what());
  }
  return Exit::refused;
}

}  // namespace
}  // namespace nir::cli

int main(int count, char** words) {
  // A closed pipe and a file past its quota then fail the write, rather than ending the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  nir::cli::exit_on_interrupts();
  return std::to_underlying(nir::cli::dispatch_and_explain({words, words + count}));
}
