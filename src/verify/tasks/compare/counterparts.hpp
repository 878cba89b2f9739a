#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

#include <nir/graph.hpp>

#include "src/verify/tasks/compare/layouts.hpp"

namespace nir::verifier {

/// `factor * element + offset` is what an element stands for.
struct Decoding {
  double factor = 1;
  double offset = 0;
};

/// A value inside a model that may have a counterpart in another.
struct InnerValue {
  ValueId id;
  std::optional<Decoding> decoding;  ///< Nothing for codes whose scale the graph does not state.
  std::size_t size = 0;
  Extents extents;
  /// After each of the `channel_moves`: some of its elements, the same ones of each sample.
  std::array<std::vector<double>, channel_moves.size()> sketches;

  const std::vector<double>& sketch(ChannelMove move = ChannelMove::none) const {
    return sketches.at(std::to_underlying(move));
  }
  void add_sample(const Tensor& tensor);
};

/// The floats and codes that depend on a graph's inputs, in order, but for its inputs and outputs.
std::vector<InnerValue> inner_values(const Graph& graph);

/// A value of the first model and one of the second, as positions among their inner values.
struct Counterparts {
  std::size_t first = 0;
  std::size_t second = 0;
  Decoding first_decoding;
  Decoding second_decoding;
  ChannelMove move = ChannelMove::none;  ///< What brings the second into the first one's layout.
};

/// Pairs the values that hold about the same, closest first, those of one name, and those that one operator computes
/// from a pair. In the first model's order.
std::vector<Counterparts> find_counterparts(const Graph& first, const std::vector<InnerValue>& first_values,
                                            const Graph& second, const std::vector<InnerValue>& second_values,
                                            const std::stop_token& stop);

}  // namespace nir::verifier
