#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include <nir/verify.hpp>

#include "src/cli/problem.hpp"
#include "src/cli/watchdog.hpp"

namespace nir::cli {

/// What `nir verify` was told about every search, whether it runs one or a list.
struct SearchSettings {
  std::optional<double> timeout;
  std::string arithmetic;  ///< Empty for what the query declares.
  int threads = 0;
  std::stop_token stop;
};

/// Throws `Error` if the query, or else the settings, ask for an arithmetic that nir cannot prove things in.
void require_real_arithmetic(const Query& query, const SearchSettings& settings);

/// Verifies with a live progress line. The timeout counts from when `stopwatch` was started.
VerifyResult search(const Problem& problem, const SearchSettings& settings, const Stopwatch& stopwatch);

/// Removes the progress line, if there is one.
void clear_progress();

}  // namespace nir::cli
