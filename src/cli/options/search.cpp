#include "src/cli/options/search.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <nir/problem.hpp>

#include "src/cli/console.hpp"

namespace nir::cli {

Option SearchOptions::memory_option() {
  return {"--memory SIZE", &memory,
          "About the most that nir may hold (default: 3G, or a third of the machine's if less)"};
}

Option SearchOptions::arithmetic_option() {
  return {
      .synopsis = "--arithmetic",
      .target = &arithmetic,
      .help = "What a proof must cover (default: the reals while rounding is ordinary noise, or as a query declares)",
      .choices = {"real", "float32"}};
}

Option SearchOptions::runtime_option() {
  return cli::runtime_option(runtime, "Cover this runtime alone (default: all that run the model's format)");
}

Option runtime_option(std::string& name, std::string_view help) {
  return {.synopsis = "--runtime",
          .target = &name,
          .help = help,
          .choices = {"reference", "onnxruntime", "tflite-optimized", "xnnpack"}};
}

VerifyOptions SearchOptions::for_library(const Stopwatch& stopwatch) const {
  VerifyOptions options{.threads = static_cast<unsigned>(threads),
                        .arithmetic = arithmetic_named(arithmetic),
                        .runtime = runtime_named(runtime),
                        .require_float32_query = float32_witness,
                        .stop = stop};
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
