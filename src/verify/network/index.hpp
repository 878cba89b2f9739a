#pragma once

#include <concepts>
#include <cstdint>

namespace nir::verifier {

/// A 32-bit index that converts to and from built-in integers, but not to an index of another `Kind`.
template <class Kind>
class Index {
 public:
  Index() = default;
  // NOLINTBEGIN(google-explicit-constructor): it stands in for an integer
  constexpr Index(std::integral auto value) : value_(static_cast<std::uint32_t>(value)) {}
  constexpr operator std::uint32_t() const { return value_; }
  // NOLINTEND(google-explicit-constructor)

  constexpr Index& operator+=(std::uint32_t step) { return *this = value_ + step; }
  constexpr Index& operator++() { return *this += 1; }

 private:
  std::uint32_t value_;  // Left uninitialised like an integer, so that buffers of indices cost nothing to make.
};

template <class Left, class Right>
  requires(!std::same_as<Left, Right>)
bool operator==(Index<Left>, Index<Right>) = delete;

template <class Left, class Right>
  requires(!std::same_as<Left, Right>)
bool operator<(Index<Left>, Index<Right>) = delete;

/// A neuron's index in its layer.
using Neuron = Index<struct InLayer>;

/// A neuron's index among those of all layers: its layer's offset plus its index in the layer.
using NeuronId = Index<struct InNetwork>;

}  // namespace nir::verifier
