#include <array>
#include <utility>

#include <nir/verify.hpp>

#include "src/verify/search/search.hpp"

namespace nir {

std::string_view to_string(Verdict verdict) {
  constexpr std::array<std::string_view, 4> names{"sat", "unsat", "unknown", "timed-out"};
  return names.at(std::to_underlying(verdict));
}

VerifyResult verify(const Network& network, const Query& query, const VerifyOptions& options) {
  const verifier::Runnable model{
      .input_types = std::vector(network.input_size(), ElementType::float64),
      .run = [&](std::span<const double> inputs) { return network.evaluate(inputs)[network.output()]; }};
  return verifier::search(network, model, query, options);
}

}  // namespace nir
