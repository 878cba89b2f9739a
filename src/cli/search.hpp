#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include <nir/verify.hpp>

#include "src/cli/problem.hpp"
#include "src/cli/watchdog.hpp"

namespace nir::cli {

/// What `nir verify` was told about every search, whether it runs one or a list.
struct SearchSettings {
  std::optional<double> timeout;
  std::string arithmetic;  ///< Empty for what the query declares.
  std::optional<std::size_t> memory;
  int threads = 0;
  std::stop_token stop;
};

/// The timeout counts from when `stopwatch` was started.
VerifyOptions search_options(const SearchSettings& settings, const Stopwatch& stopwatch);

/// Verifies with those options, and with a live progress line.
VerifyResult search(const Problem& problem, const SearchSettings& settings, const Stopwatch& stopwatch);

/// Replaces the progress line, which only a terminal has.
void show_progress(std::string_view line);

/// Removes the progress line, if there is one.
void clear_progress();

}  // namespace nir::cli
