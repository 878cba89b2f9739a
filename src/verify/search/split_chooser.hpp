#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "src/verify/certify/certifier.hpp"

namespace nir::verifier {

/// Picks the input to split. A plane falls short of the truth by what the lines around neurons lose, and they lose it
/// through the inputs that widen the neuron's range. So each input is blamed for its share of each loss.
class SplitChooser final : public PassObserver {
 public:
  /// With more inputs that vary, only the planes' own slopes decide.
  static constexpr std::size_t most_blamed_inputs = 128;

  explicit SplitChooser(const Certifier& certifier);

  /// To be called before each examination of the domain.
  void begin(const Domain& domain);

  void narrowed(const BackSubstitution& pass, std::size_t stage, std::span<const Neuron> neurons) override;
  void implied(const BackSubstitution& pass, std::span<const std::size_t> planes) override;

  /// For the domain just examined.
  std::size_t choose(const Query& query);

 private:
  /// A neuron whose lines are not exact.
  struct Lossy {
    std::size_t stage = 0;
    Neuron neuron = 0;
    std::size_t first_share = 0;
  };

  const FusedNetwork& network() const { return certifier_->relaxation().network(); }
  bool blames() const { return free_.size() <= most_blamed_inputs; }
  void note(std::size_t stage, Neuron neuron, auto&& weight_of);
  void note_first_stage();
  void note_products();
  void note_factor(std::size_t stage, Neuron neuron, std::size_t source, Neuron original);
  Lanes loss(const Lossy& lossy, Lanes coefficient) const;
  void blame_lanes(const BackSubstitution& pass, std::size_t vector);
  void score(const Query& query, const Certifier::OpenCase& open);

  const Certifier* certifier_;
  const Domain* domain_ = nullptr;
  std::vector<Neuron> free_;  // The inputs that vary. All that follows is by position in this.
  std::vector<Lossy> lossy_;
  bool all_noted_ = false;
  std::vector<std::size_t> first_share_;  // By place, where there are products to look it up.
  std::vector<double> shares_;            // By neuron, then input.
  std::vector<Lanes> lane_blame_;
  std::vector<double> blame_;  // By plane, then input.
  std::vector<double> scores_;
};

}  // namespace nir::verifier
