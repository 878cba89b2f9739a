#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include <nir/number.hpp>

namespace nir::verifier {

// The pieces of a proof file, which docs/reference/proofs.md describes.

inline constexpr std::uint64_t proof_version = 1;

enum class ProofStep : std::uint8_t {
  update,
  bounds,
  slopes,
  imply,
  combine,
  clip,
  cuts,
  lemma,
  split,
  split_neuron,
  split_cases
};
enum class LemmaStep : std::uint8_t { split, lagrange, farkas };

class Encoder {
 public:
  Encoder& tag(auto step) { return natural(std::to_underlying(step)); }
  Encoder& natural(std::uint64_t value);
  Encoder& integer(std::int64_t value);
  /// One that is not finite is written as zero.
  Encoder& real(double value);
  Encoder& rational(const Number& value);

  std::string bytes;
};

}  // namespace nir::verifier
