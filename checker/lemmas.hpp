#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "checker/farkas.hpp"
#include "checker/passes.hpp"

namespace nir::recheck {

/// Checks a run of lemmas, which are all about the domain as it is before the first. Leaves wait until they fill many
/// passes. Each function throws `Invalid` for one that does not hold.
class Lemmas {
 public:
  Lemmas(const Model& model, Passes& passes, const Intervals& intervals)
      : model_(model), passes_(passes), intervals_(intervals) {}

  /// Reads a lemma. It closes a refuted case at once, since a leaf that fails later makes the whole proof invalid.
  void read(Reader& reader, Domain& domain);

  /// Checks the leaves that wait, and gives the domain the bounds that the run has proved. Returns whether there are
  /// any.
  bool finish(Domain& domain);

 private:
  struct Leaf {
    std::uint64_t position = 0;
    std::span<const std::uint32_t> constraints;
    std::optional<std::pair<std::size_t, double>> objective;  // A neuron, and its sign.
    double claim = 0;                                         // The least bound that will do.
    std::vector<Assumption> assumptions;
    std::vector<double> weights;
    std::vector<std::pair<std::size_t, double>> multipliers;
  };

  std::size_t read_neuron(Reader& reader) const;
  void read_tree(Reader& reader, const Domain& domain, const Case& conjunction, Leaf leaf);
  void read_multipliers(Reader& reader, const Domain& domain, Leaf leaf);
  bool assume(BackwardPass& pass, std::size_t lane, const Assumption& assumption) const;
  void check_waiting(const Domain& domain);

  const Model& model_;
  Passes& passes_;
  const Intervals& intervals_;
  std::vector<Leaf> waiting_;
  std::size_t waiting_size_ = 0;
  std::vector<Range> proved_;  // By neuron. Empty until a lemma is about a bound.
};

}  // namespace nir::recheck
