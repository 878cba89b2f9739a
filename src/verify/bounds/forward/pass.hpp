#pragma once

#include <cstddef>
#include <span>
#include <stop_token>
#include <vector>

#include <nir/network.hpp>
#include <nir/query.hpp>

#include "src/verify/bounds/forward/steps.hpp"

namespace nir::verifier::forward {

/// Whether the network is so large that bounding each neuron backwards is dear, and a pass over these regions cheaper.
bool is_cheaper(const Network& network, std::span<const Region> regions);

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

  /// The network must have stages, and outlive the pass.
  explicit Pass(const Network& network) : network_(network), stages_(stages_of(network)) {}

  /// Returns false if it gives up. All below is about the last run that did not.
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

  /// Of the neurons of an affine layer. Empty if the pass did not stop at that layer.
  std::span<const ShortRange> ranges(LayerId id) const { return ranges_[id]; }

  double operations() const { return 2 * resources_.multiply_adds; }

 private:
  void start(std::span<const InputRange> box);
  Zonotope take(const Stage& stage);
  Approximation form_of(const Constraint& constraint) const;
  void for_each_term(const Constraint& constraint, auto&& visit) const;
  void for_each_input_coefficient(const SharedForm& form, auto&& visit) const;

  const Network& network_;
  std::deque<Stage> stages_;
  Resources resources_;
  std::vector<Zonotope> layers_;
  std::vector<std::vector<ShortRange>> ranges_;
  std::vector<std::size_t> varying_;  // The inputs of the first generators.
};

}  // namespace nir::verifier::forward
