// Times the VNN-LIB reader on a generated query of 100 MB with 120,000 disjuncts, or on the files given.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <iterator>
#include <random>
#include <span>
#include <string>

#include <fmt/format.h>
#include <nir/vnnlib.hpp>

namespace {

/// Each disjunct has a box of its own and one condition on the output. Hardly any number occurs twice.
std::string generate_query() {
  constexpr int disjuncts = 120'000;
  constexpr int inputs = 14;
  std::seed_seq seed{1};
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> uniform;
  std::string text = "(declare-const Y_0 Real)\n";
  const auto out = std::back_inserter(text);
  for (int input = 0; input < inputs; ++input) fmt::format_to(out, "(declare-const X_{} Real)\n", input);
  text += "(assert (or\n";
  for (int disjunct = 0; disjunct < disjuncts; ++disjunct) {
    text += "(and";
    for (int input = 0; input < inputs; ++input) {
      const double lower = uniform(random);
      fmt::format_to(out, " (>= X_{0} {1:.17f}) (<= X_{0} {2:.17f})", input, lower, lower + 0.01);
    }
    fmt::format_to(out, " (<= Y_0 {}))\n", uniform(random));
  }
  return text + "))\n";
}

template <typename Read>
void report(std::string_view name, const Read& read) {
  constexpr int runs = 3;
  auto best = std::chrono::duration<double>::max();
  std::size_t regions = 0;
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    const nir::Query query = read();
    best = std::min<std::chrono::duration<double>>(best, std::chrono::steady_clock::now() - start);
    regions = query.regions.size();
  }
  fmt::println("{}: {} regions in {:.3f} s (best of {})", name, regions, best.count(), runs);
}

}  // namespace

int main(int argc, char** argv) try {
  const auto paths = std::span(argv, static_cast<std::size_t>(argc)).subspan(1);
  for (const char* path : paths) report(path, [&] { return nir::read_query(path); });
  if (paths.empty()) {
    const std::string text = generate_query();
    report(fmt::format("generated, {} MB", text.size() / 1'000'000), [&] { return nir::parse_query(text); });
  }
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
