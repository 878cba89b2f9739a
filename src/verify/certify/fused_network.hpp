#pragma once

#include <cstddef>
#include <vector>

#include <nir/network.hpp>

#include "src/verify/network/products.hpp"

namespace nir::verifier {

/// An affine map and the curve after it: `z = sum(term.map * h[term.source]) + bias` and `h = curve(z)`, where a source
/// is an earlier stage. Stage 0 is the input. The vectors are padded to whole `Lanes` with neurons that are always
/// zero.
struct Stage {
  std::size_t size = 0;
  std::size_t offset = 0;  ///< Of its first neuron, in an array with the padded neurons of every stage.
  std::vector<StageTerm> terms;
  std::vector<double> bias;
  std::vector<double> slope_below_zero;  ///< One where there is no curve.

  // Merging layers rounds. Row `i` has weights whose magnitudes sum to at most `gain[i]` and a bias of magnitude at
  // most `reach[i]`, and they differ from the real ones by at most `relative_error` times as much.
  std::vector<double> gain;
  std::vector<double> reach;
  double relative_error = 0;

  std::size_t padded_size() const { return bias.size(); }
};

/// A Network in the form that is fast to bound, with the error of getting there.
struct FusedNetwork {
  std::vector<Stage> stages;  ///< The last one is the output.
  std::vector<std::size_t>
      stage_of;                  ///< For each layer that was not merged into a later one, the stage whose `h` it is.
  std::size_t neuron_count = 0;  ///< With padding.
  std::size_t longest_sum = 0;   ///< No sum in a pass through the stages has more terms.
  bool finite = true;            ///< Whether every weight, bias and slope is.

  std::size_t input_size() const { return stages.front().size; }
  const Stage& output() const { return stages.back(); }
};

enum class Fusion : bool { merge_layers, keep_every_layer };

FusedNetwork fuse(const Network& network, Fusion fusion = Fusion::merge_layers);

}  // namespace nir::verifier
