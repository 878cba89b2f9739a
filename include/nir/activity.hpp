#pragma once

#include <cstddef>
#include <stop_token>
#include <string>
#include <vector>

#include <nir/bounds.hpp>

/// What the bounds of a network's layers say about its neurons and its quantizers. Elements are flat positions.
namespace nir {

/// The result of a Relu, LeakyRelu or PRelu, or of a quantizer whose lowest code stands in for a Relu.
struct NeuronActivity {
  std::string name;
  std::size_t size = 0;
  std::vector<std::size_t> always_off;  ///< Proved never to be above zero.
  std::vector<std::size_t> always_on;   ///< Proved never to be below it.
};

/// An element saturates if it would round to a code beyond those of its type.
struct Saturation {
  struct End {
    std::vector<std::size_t> possible;  ///< All the others are proved never to saturate at this end.
    std::vector<std::size_t> seen;      ///< Those that did, on sampled inputs.
  };

  std::string name;  ///< Of the codes.
  std::size_t size = 0;
  End below;
  End above;
  bool lowest_is_zero = false;  ///< Then saturating below is what a Relu does.
};

struct Activity {
  std::vector<NeuronActivity> neurons;
  std::vector<Saturation> quantizers;
};

/// `bounds` are those of all layers over the query's boxes, and the network was lowered with `name_every_value`.
Activity find_activity(const Network& network, const Query& query, const Bounds& bounds,
                       const std::stop_token& stop = {});

}  // namespace nir
