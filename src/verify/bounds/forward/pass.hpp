#pragma once

#include <cstddef>
#include <span>
#include <stop_token>
#include <utility>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/network.hpp>
#include <nir/query.hpp>

#include "src/verify/bounds/forward/steps.hpp"
#include "src/verify/network/fused/fused_network.hpp"

namespace nir::verifier::forward {

/// Whether the network is so large that bounding each neuron backwards is dear, and a pass over these regions cheaper.
bool is_cheaper(const Network& network, std::span<const Region> regions);

/// By `LayerId`, of the affine layers at which a pass has stopped. The others are empty.
using LayerRanges = std::vector<std::vector<ShortRange>>;

/// Pre-activation bounds for the fused form of the pass's network, to which noise may have been added since.
Box pre_activations_from(const LayerRanges& ranges, const Network& network, const FusedNetwork& fused);

/// The other way round.
LayerRanges ranges_from(const Box& z, const Network& network, const FusedNetwork& fused);

/// Carries a zonotope from a box of inputs to the outputs. Its work follows the generators and the neurons that they
/// reach, and it holds only the layers that are still to be read.
class Pass {
 public:
  struct Limits {
    std::size_t threads = 1;
    std::size_t bytes = SIZE_MAX;  ///< For forms.
    std::stop_token stop;
    bool is_patient = false;  ///< Whether it goes on where the network is far from linear.
  };

  /// The network must outlive the pass.
  explicit Pass(const Network& network)
      : network_(network), stages_(stages_of(network)), end_(first_uncertain(network)) {}

  /// Returns false if it gives up. All below is about the last run, of which only `ranges` is then left.
  bool run(std::span<const InputRange> box, const Limits& limits);

  /// Of a constraint's `terms - bound`.
  struct Value {
    double lower = 0;     ///< No input of the box gives less.
    double estimate = 0;  ///< At its corner.
  };

  Value value_of(const Constraint& constraint) const;

  /// Where the constraint's linear part is least.
  std::vector<double> corner_for(const Constraint& constraint) const;

  const Zonotope& inputs() const { return layers_[Network::input]; }
  const Zonotope& outputs() const { return layers_[network_.output()]; }

  const LayerRanges& ranges() const& { return ranges_; }
  LayerRanges ranges() && { return std::move(ranges_); }

  double operations() const { return 2 * resources_.multiply_adds; }

 private:
  void start(std::span<const InputRange> box);
  Zonotope take(const Stage& stage);
  Approximation form_of(const Constraint& constraint) const;
  void for_each_term(const Constraint& constraint, auto&& visit) const;
  void for_each_input_coefficient(const SharedForm& form, auto&& visit) const;

  const Network& network_;
  std::deque<Stage> stages_;
  LayerId end_;
  Resources resources_;
  std::vector<Zonotope> layers_;
  LayerRanges ranges_;
  std::vector<std::size_t> varying_;  // The inputs of the first generators.
};

}  // namespace nir::verifier::forward
