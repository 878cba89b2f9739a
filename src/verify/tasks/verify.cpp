#include <array>
#include <utility>

#include <nir/diagnostic.hpp>
#include <nir/verify.hpp>

#include "src/verify/resources/deadline.hpp"
#include "src/verify/tasks/options.hpp"
#include "src/verify/tasks/prepared_network.hpp"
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

VerifyResult verifier::PreparedNetwork::verify(const Query& query, const VerifyOptions& options) const {
  if (options.arithmetic == Arithmetic::float32 && network_.arithmetic() != Arithmetic::float32) {
    throw Error(Failure::usage, "unsupported-arithmetic",
                "a proof for float32 needs the model, or a network that was lowered for float32");
  }
  VerifyOptions own = options;
  own.arithmetic = network_.arithmetic();
  VerifyResult result = solve({.query = query, .network = network_, .fused = fused_}, runnable(), own);
  result.arithmetic = network_.arithmetic();
  account_for_proof(result, options);
  return result;
}

VerifyResult verify(const Network& network, const Query& query, const VerifyOptions& options) {
  const verifier::Deadline deadline(verifier::with_implied_options(options));
  const verifier::PreparedNetwork prepared(network);
  return prepared.verify(query, deadline.rest());
}

}  // namespace nir
