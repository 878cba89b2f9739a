#include "src/eval/compute/quad_products.hpp"

#include "src/eval/compute/tiles.hpp"

namespace nir::tiles {

BlockKernel<std::uint32_t> kernel_on_quads() {
  BlockKernel<std::uint32_t> kernel = nullptr;
  with_widest_bytes([&]<std::size_t Bytes> {
    with_fastest_quads<Bytes>([&]<class Way> { kernel = compute_block<OnQuads<Way, Bytes>>; });
  });
  return kernel;
}

}  // namespace nir::tiles
