#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "src/verify/bounds/propagator.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {

/// Picks the input to split. A linear bound is loose by the gaps of the neurons' relaxations, and each gap comes from
/// the inputs that widen that neuron's range. So an input's branching score is `sum(loss * share)` over the neurons.
class SplitChooser final : public PassObserver {
 public:
  explicit SplitChooser(const Propagator& propagator);

  /// To be called before each bound propagation.
  void begin(const Domain& domain);

  void tightened(const Crown& pass, std::size_t layer, std::span<const Neuron> neurons) override;
  void implied(const Crown& pass, std::span<const std::size_t> linear_bounds) override;

  /// For the domain that was just propagated.
  std::size_t choose(const Query& query);

 private:
  /// A neuron whose relaxation is not exact.
  struct RelaxedNeuron {
    std::size_t layer = 0;
    Neuron neuron = 0;
    std::size_t first_share = 0;
  };

  const FusedNetwork& network() const { return propagator_->relaxation().network(); }
  bool scores_neurons() const { return free_.size() <= tuning::input_splitting::most_scored_inputs; }
  void note(std::size_t layer, Neuron neuron, auto&& weight_of);
  void note_first_layer();
  void note_products();
  void note_factor(std::size_t layer, Neuron neuron, std::size_t source, Neuron original);
  Lanes loss(const RelaxedNeuron& relaxed, Lanes coefficient) const;
  void score_lanes(const Crown& pass, std::size_t vector);
  void score(const Query& query, const Propagator::OpenCase& open);

  const Propagator* propagator_;
  const Domain* domain_ = nullptr;
  std::vector<Neuron> free_;  // The inputs that vary. All that follows is by position in this.
  std::vector<RelaxedNeuron> relaxed_;
  bool all_noted_ = false;
  std::vector<std::size_t> first_share_;  // By `NeuronId`, where there are products to look it up.
  std::vector<double> shares_;            // By neuron, then input.
  std::vector<Lanes> lane_scores_;
  std::vector<double> branching_scores_;  // By linear bound, then input.
  std::vector<double> scores_;
};

}  // namespace nir::verifier
