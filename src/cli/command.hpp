#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "src/cli/output_file.hpp"

/// How a command declares itself. Only parser.cpp sees CLI11, which is slow to compile.
namespace nir::cli {

enum class Exit : std::uint8_t {
  done = 0,
  failed = 1,   ///< The model has faults, or an expectation failed.
  refused = 2,  ///< Bad usage, an unreadable file, something unsupported, or an interrupted run.
};

/// Such as "512M" or "1.5GiB". A bare number is in megabytes.
struct MemorySize {
  std::int64_t bytes = 0;  ///< Zero if none was given.
};

struct Option {
  /// Such as "--timeout SECONDS", "--json" for a flag, or "MODEL" for a positional argument.
  std::string_view synopsis;
  /// Where the value goes. A `bool` is a flag. A vector takes a repeated option, or all remaining positional arguments.
  std::variant<bool*, std::string*, std::vector<std::string>*, std::optional<std::int64_t>*, std::optional<double>*,
               MemorySize*, OutputFile*>
      target;
  std::string_view help;
  bool required = false;
  /// If there are any, the value is one of these.
  std::vector<std::string> choices;
  /// A number is finite, and at least this.
  double minimum = 0;

  std::string_view name() const { return synopsis.substr(0, synopsis.find(' ')); }
};

struct Usage {
  std::string_view name;
  std::string_view purpose;
  std::vector<Option> options;
  std::vector<std::string_view> examples;
};

/// A command keeps its arguments as members, which its `usage` points to.
class Command {
 public:
  virtual ~Command() = default;

  virtual Usage usage() = 0;
  /// An `Error` that it throws is printed, and decides the exit status.
  virtual Exit execute() = 0;

  /// The options that every command has.
  bool json = false;
  int threads = 0;  ///< 0 stands for every core.
};

/// Throws the `Error` for arguments that make no sense.
[[noreturn]] void reject_usage(std::string message);

// One for each file of commands/, listed in main.cpp.
std::unique_ptr<Command> inspect_command();
std::unique_ptr<Command> run_command();
std::unique_ptr<Command> check_command();
std::unique_ptr<Command> convert_command();
std::unique_ptr<Command> verify_command();
std::unique_ptr<Command> bounds_command();
std::unique_ptr<Command> compare_command();
std::unique_ptr<Command> diff_command();
std::unique_ptr<Command> ops_command();
std::unique_ptr<Command> supports_command();

}  // namespace nir::cli
