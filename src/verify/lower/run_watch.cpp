#include "src/verify/lower/run_watch.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/network/rounding.hpp"

namespace nir::lowering {
namespace {

struct Outcome {
  std::vector<double> results;
  std::vector<double> errors;
};

/// `all` has the part and its copies. If only a copy fails, the errors are infinite.
Outcome outcome_of(const Graph& part, EvaluatorPool& all, const std::vector<Data>& arguments) {
  Outcome outcome;
  try {
    const std::vector<Data> outputs = all.run(arguments);
    const std::size_t count = part.outputs().size();
    outcome.results = verifier::flatten(std::span(outputs).first(count));
    outcome.errors.resize(outcome.results.size());
    for (std::size_t first = count; first < outputs.size(); first += count) {
      const std::vector<double> moved = verifier::flatten(std::span(outputs).subspan(first, count));
      for (auto [error, result, other] : std::views::zip(outcome.errors, outcome.results, moved)) {
        if (!std::isfinite(result)) continue;  // Nothing is proved of it anyway.
        error = std::isnan(other) ? verifier::infinity : std::max(error, std::abs(other - result));
      }
    }
  } catch (const Error&) {
    outcome.results = verifier::flatten(Evaluator(part, {.threads = 1}).run(arguments));
    outcome.errors.assign(outcome.results.size(), verifier::infinity);
  }
  return outcome;
}

}  // namespace

RunWatch::RunWatch(Graph part)
    : part_(std::move(part)), nodes_(inexact_nodes(part_)), all_(with_perturbed_copies(part_, nodes_)) {}

std::vector<double> RunWatch::run(const std::vector<Data>& arguments) {
  Outcome outcome = outcome_of(part_, all_, arguments);
  const auto kept = std::make_shared<const std::vector<Data>>(arguments);
  const std::scoped_lock lock(mutex_);
  worst_.resize(std::max(worst_.size(), outcome.errors.size()));
  for (auto [worst, error] : std::views::zip(worst_, outcome.errors)) {
    if (error > worst.error) worst = {.error = error, .arguments = kept};
  }
  return std::move(outcome.results);
}

std::optional<InexactNode> RunWatch::find_excess(std::span<const double> limits) {
  const std::scoped_lock lock(mutex_);
  for (const auto [index, worst, limit] : std::views::zip(std::views::iota(0UZ), worst_, limits)) {
    if (worst.error == 0 || worst.error <= limit || nodes_.empty()) continue;
    const auto& arguments = *worst.arguments;
    const std::size_t output = index;
    const auto error_from = [&](std::span<const InexactNode> some) {
      EvaluatorPool copies(with_perturbed_copies(part_, some));
      return outcome_of(part_, copies, arguments).errors.at(output);
    };
    std::span<const InexactNode> suspects(nodes_);
    while (suspects.size() > 1) {
      const auto earlier = suspects.first(suspects.size() / 2);
      const auto later = suspects.subspan(earlier.size());
      suspects = error_from(earlier) >= error_from(later) ? earlier : later;
    }
    return suspects.front();
  }
  return {};
}

}  // namespace nir::lowering
