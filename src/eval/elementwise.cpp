#include "src/eval/elementwise.hpp"

namespace nir {

void map_elementary(Elementary function, Tensor& result, const Tensor& operand) {
  dispatch_floats(result.element_type(), [&]<class T>() {
    const auto loop = [](const Chunk& chunk, const void* chosen) {
      compute(*static_cast<const Elementary*>(chosen), static_cast<const T*>(chunk.operands[0]),
              static_cast<T*>(chunk.result), chunk.size);
    };
    for_each_chunk(result, std::array{&operand}, elementary_cost, loop, &function);
  });
}

}  // namespace nir
