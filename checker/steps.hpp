#pragma once

#include <cstdint>

#include "checker/lemmas.hpp"

namespace nir::recheck {

enum class Step : std::uint8_t { bounds = 1, slopes, imply, combine, clip, cuts, lemma, update, split };

/// Checks the steps that shrink one domain. Each thread of work needs its own.
class Steps {
 public:
  Steps(const Model& model, Passes& passes, Reader& reader)
      : model_(model), passes_(passes), reader_(reader), intervals_(model), lemmas_(model, passes, intervals_) {}

  /// Takes steps up to the position `end`, or until no case is open. Returns true if it stops early, at a split.
  bool take(Domain& domain, std::uint64_t end);

 private:
  /// `sign * z >= bound`
  struct Claim {
    std::size_t neuron = 0;
    double sign = 1;
    double bound = 0;
  };

  void take_step(Step step, Domain& domain);
  bool update(Domain& domain, std::size_t layer);
  void prove(const Domain& domain, BackwardPass::Method method, std::span<const Claim> claims, std::size_t cuts);
  void bounds(Domain& domain);
  void slopes();
  void imply(Domain& domain);
  void combine_bounds(Domain& domain);
  void cuts(Domain& domain);

  const Model& model_;
  Passes& passes_;
  Reader& reader_;
  Intervals intervals_;
  Lemmas lemmas_;
  std::uint64_t position_ = 0;  // Of the step that is being checked.
};

}  // namespace nir::recheck
