#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <nir/network.hpp>

#include "src/verify/network/gathered_gemm.hpp"

namespace nir::verifier {

enum class Direction : bool { forward, backward };

/// A convolution or its transpose, computed patch by patch. All channels at one position read the same patch of
/// sources, so each position is one small dense product.
class PatchConvolution {
 public:
  PatchConvolution(const ConvolutionMap& map, Direction direction);

  /// The map's weights as `[target channel, tap, source channel within the group]`.
  template <class Real>
  std::vector<Real> arrange(const ConvolutionMap& map) const;

  /// Computes a product with the whole map, whose weights come from `arrange`. It finds the rows and columns itself.
  /// Returns the multiply-adds in each lane.
  template <class Real>
  std::size_t multiply(const GatheredGemm<Real>& whole) const;

  /// Appends every source of the targets once.
  void list_sources(std::span<const Neuron> targets, std::vector<Neuron>& sources) const;

 private:
  struct Tap {
    std::uint32_t kernel = 0;
    std::uint32_t source = 0;
  };

  /// One end of the map: `[image and group, channel within the group, height, width]`.
  struct Side {
    std::size_t channels = 0;
    std::size_t height = 0;
    std::size_t width = 0;

    std::size_t plane() const { return height * width; }
  };

  class Sites;

  static std::vector<std::vector<Tap>> taps_along(const ConvolutionMap::Axis& axis, bool from_inputs);
  void for_each_source_site(std::size_t target_site, auto&& visit) const;

  bool from_inputs_;
  std::size_t groups_;
  std::size_t slices_;  // Images times groups.
  std::size_t kernel_width_;
  std::size_t kernel_plane_;
  Side from_;
  Side to_;
  std::vector<std::vector<Tap>> taps_down_;  // By the target's coordinate.
  std::vector<std::vector<Tap>> taps_across_;
};

}  // namespace nir::verifier
