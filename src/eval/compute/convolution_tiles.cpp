// GCC leaves a lone chain of multiply-adds unfused, which is quicker, but makes a sum's bits depend on the shape of its
// tile. A convolution must give the same bits in either order of channels, so the build turns that off for this file.
#include "src/eval/compute/tiles.hpp"

namespace nir::tiles {
namespace {

template <std::size_t Bytes>
struct OnTaps : OnNumbers<float, Bytes> {};

}  // namespace

BlockKernel<float> kernel_on_taps() {
  BlockKernel<float> kernel = nullptr;
  with_widest_bytes([&]<std::size_t Bytes> { kernel = compute_block<OnTaps<Bytes>>; });
  return kernel;
}

}  // namespace nir::tiles
