#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include <nir/verify.hpp>

#include "src/cli/command.hpp"
#include "src/cli/watchdog.hpp"

namespace nir::cli {

/// What a command was told about its searches, whether it runs one or many.
struct SearchOptions {
  std::optional<double> timeout;
  std::string arithmetic;  ///< Empty for what the query declares.
  std::string runtime;     ///< Empty for all.
  bool float32_witness = false;
  MemorySize memory;
  int threads = 0;
  std::stop_token stop;

  Option memory_option();
  Option arithmetic_option();
  Option runtime_option();
  /// The timeout counts from when `stopwatch` was started.
  VerifyOptions for_library(const Stopwatch& stopwatch) const;
};

/// The choices of `--runtime`.
Option runtime_option(std::string& name, std::string_view help);

/// Says so on stderr if `--expect` was given, and names another verdict.
bool meets_expectation(Verdict verdict, std::string_view expected);

}  // namespace nir::cli
