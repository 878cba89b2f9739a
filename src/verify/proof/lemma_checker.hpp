#pragma once

#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "src/verify/proof/lemma.hpp"

namespace nir::verifier {

/// Raises the bounds of leaves to what their certificates prove. Each thread needs its own.
class LemmaChecker {
 public:
  /// For leaves of one snapshot. Of each certificate it takes only the multipliers and the weights, in the order of the
  /// case's constraints; the rest it fills in from the leaf.
  void raise(std::span<Leaf* const> leaves, std::span<Certificate> certificates,
             FirstLayer first_layer = FirstLayer::chords);

  double operations() const { return checker_ ? checker_->operations() : 0; }

 private:
  void adopt(const std::shared_ptr<const Snapshot>& snapshot);
  std::span<const NeuronId> copies_of(NeuronId original) const;
  void tie_to_result(NeuronId curve, Interval z, Certificate& certificate) const;
  void tie(const Certificate::Range& split, Certificate& certificate) const;
  void fill_in(const Leaf& leaf, Certificate& certificate) const;

  std::shared_ptr<const Snapshot> snapshot_;
  std::optional<CertificateChecker> checker_;
  std::unordered_map<std::size_t, std::vector<NeuronId>>
      copies_;  // The factors and curves whose `z` is a neuron's `h`.
};

}  // namespace nir::verifier
