#include <array>
#include <utility>

#include <nir/diagnostic.hpp>
#include <nir/verify.hpp>

#include "src/verify/tasks/solve.hpp"

namespace nir {

std::string_view to_string(Verdict verdict) {
  constexpr std::array<std::string_view, 4> names{"sat", "unsat", "unknown", "timed-out"};
  return names.at(std::to_underlying(verdict));
}

std::string_view to_string(Arithmetic arithmetic) {
  constexpr std::array<std::string_view, 3> names{"real", "float32", "quantized"};
  return names.at(std::to_underlying(arithmetic));
}

void VerifyResult::add_work_of(const VerifyResult& other) {
  progress.domains += other.progress.domains;
  progress.seconds += other.progress.seconds;
  points += other.points;
  operations += other.operations;
  bounding_seconds += other.bounding_seconds;
}

VerifyResult verify(const Network& network, const Query& query, const VerifyOptions& options) {
  const verifier::Runnable model{
      .input_types = std::vector(network.input_size(), ElementType::float64),
      .run = [&](std::span<const double> inputs) { return network.evaluate(inputs)[network.output()]; }};
  if (options.arithmetic == Arithmetic::float32 && network.arithmetic() != Arithmetic::float32) {
    throw Error(Failure::usage, "unsupported-arithmetic",
                "a proof for float32 needs the model, or a network that was lowered for float32");
  }
  VerifyOptions own = options;
  own.arithmetic = network.arithmetic();
  VerifyResult result = verifier::solve(network, model, query, own);
  result.arithmetic = network.arithmetic();
  verifier::account_for_proof(result, options);
  return result;
}

}  // namespace nir
