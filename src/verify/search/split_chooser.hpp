#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "src/verify/certify/certifier.hpp"

namespace nir::verifier {

/// Picks the input to split. A plane falls short of the truth by what the relaxations of unstable neurons lose, and a
/// neuron is unstable through the inputs that widen its range. So each input is blamed for its share of each loss.
class SplitChooser final : public PassObserver {
 public:
  explicit SplitChooser(const Certifier& certifier);

  /// To be called before each examination of the domain.
  void begin(const Domain& domain);

  void narrowed(const BackSubstitution& pass, std::size_t stage, std::span<const Neuron> neurons) override;
  void implied(const BackSubstitution& pass, std::span<const std::size_t> planes) override;

  /// For the domain just examined.
  std::size_t choose();

 private:
  struct Unstable {
    std::size_t stage = 0;
    Neuron neuron = 0;
  };

  void blame_lanes(const BackSubstitution& pass, std::size_t vector);
  void score(const Certifier::OpenCase& open);

  const Certifier* certifier_;
  const Domain* domain_ = nullptr;
  std::size_t inputs_;
  std::vector<Unstable> unstable_;
  std::vector<double> shares_;     // By unstable neuron, then input.
  std::vector<Lanes> lane_blame_;  // By input.
  std::vector<double> blame_;      // By plane, then input.
  std::vector<double> scores_;
};

}  // namespace nir::verifier
