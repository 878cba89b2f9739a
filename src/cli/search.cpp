#include "src/cli/search.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "src/cli/console.hpp"
#include "src/report/verdict.hpp"

namespace nir::cli {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

}  // namespace

VerifyOptions search_options(const SearchSettings& settings, const Stopwatch& stopwatch) {
  VerifyOptions options{.threads = static_cast<unsigned>(settings.threads),
                        .require_float64 = settings.arithmetic == "real",
                        .stop = settings.stop};
  if (!settings.arithmetic.empty()) {
    options.arithmetic = settings.arithmetic == "real" ? Arithmetic::real : Arithmetic::float32;
  }
  if (settings.memory) options.memory = *settings.memory;
  if (settings.timeout) options.timeout = std::max(Seconds(*settings.timeout) - stopwatch.elapsed(), Seconds::zero());
  return options;
}

VerifyResult search(const Problem& problem, const SearchSettings& settings, const Stopwatch& stopwatch) {
  if (problem.query.regions.empty()) {
    tell(Severity::warning,
         "the query is vacuous: its bounds contradict each other, so it says nothing about the model");
  }
  VerifyOptions options = search_options(settings, stopwatch);
  options.on_progress = [](const Progress& progress) {
    show_progress(report::progress_line(progress, stderr_style()));
  };
  VerifyResult result = verify(problem.graph, problem.network, problem.query, options);
  clear_progress();
  return result;
}

void show_progress(std::string_view line) {
  if (stderr_is_terminal()) tell(fmt::format("{}{}", erase_line, line));
}

void clear_progress() { show_progress(""); }

}  // namespace nir::cli
