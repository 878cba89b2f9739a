#include "src/cli/options/search.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "src/cli/console.hpp"

namespace nir::cli {

Option SearchOptions::memory_option() {
  return {"--memory SIZE", &memory,
          "About the most that the search may hold (default: 3G, or a third of the machine's if less)"};
}

VerifyOptions SearchOptions::for_library(const Stopwatch& stopwatch) const {
  VerifyOptions options{
      .threads = static_cast<unsigned>(threads), .require_float64 = arithmetic == "real", .stop = stop};
  if (!arithmetic.empty()) options.arithmetic = arithmetic == "real" ? Arithmetic::real : Arithmetic::float32;
  if (memory.bytes > 0) options.memory = memory.bytes;
  if (timeout) options.timeout = std::max(Seconds(*timeout) - stopwatch.elapsed(), Seconds::zero());
  return options;
}

bool meets_expectation(Verdict verdict, std::string_view expected) {
  if (expected.empty() || expected == to_string(verdict)) return true;
  tell(Severity::error, fmt::format("expected {}, but the verdict is {}", expected, to_string(verdict)));
  return false;
}

}  // namespace nir::cli
