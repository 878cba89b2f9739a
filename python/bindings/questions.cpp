#include "python/bindings/questions.hpp"

#include <cstdint>
#include <string_view>

#include <fmt/format.h>

#include "src/report/verdict.hpp"

namespace nir::python {
namespace {

std::vector<Term> terms_of(const Reals& coefficients, std::size_t size, std::string_view role) {
  if (coefficients.size() != size) {
    throw Error(Failure::usage, "query-mismatch",
                fmt::format("the constraints have {} columns for the {}, but the model has {}", coefficients.size(),
                            role, size));
  }
  std::vector<Term> terms;
  for (std::uint32_t index = 0; index < size; ++index) {
    if (coefficients[index] != 0) terms.push_back({.index = index, .coefficient = Number(coefficients[index])});
  }
  return terms;
}

}  // namespace

Constraint constraint_of(const Row& row, std::size_t inputs, std::size_t outputs) {
  const auto& [on_inputs, on_outputs, bound, strict] = row;
  return {.inputs = terms_of(on_inputs, on_inputs.empty() ? 0 : inputs, "inputs"),
          .outputs = terms_of(on_outputs, outputs, "outputs"),
          .bound = Number(bound),
          .strict = strict};
}

BoundMethod method_named(const std::string& name) {
  if (name == "interval") return BoundMethod::interval;
  if (name == "crown") return BoundMethod::crown;
  if (name == "alpha") return BoundMethod::alpha;
  if (name == "exact") return BoundMethod::exact;
  throw Error(Failure::usage, "usage",
              fmt::format(R"(method is "interval", "crown", "alpha" or "exact", not "{}")", name));
}

AnswerText answer(const std::function<VerifyResult(const VerifyOptions&)>& search, const Graph& graph,
                  VerifyOptions options, double seconds_before, const std::optional<std::filesystem::path>& proof) {
  options.proof = proof.has_value();
  report::Answer found{.result = search(options), .graph = graph};
  found.seconds = seconds_before + found.result.progress.seconds;
  if (proof && found.result.proof) found.result.proof->save(*proof);
  return {to_string(describe(found)), explanation(found, {}), found.result.why_no_proof};
}

}  // namespace nir::python
