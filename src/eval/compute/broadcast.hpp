#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include <nir/tensor.hpp>

#include "src/eval/compute/dispatch.hpp"

// Element-wise loops over operands that broadcast to their result, as the type rule has checked.
//
// Work is cut into chunks that fit the first cache, and an operand that repeats is spelled out for each chunk. So an
// operation needs one plain loop, whatever the shapes.
namespace nir {

inline constexpr std::int64_t max_chunk_size = 1024;
inline constexpr std::size_t max_chunk_operands = 5;

// Consecutive elements of the result, and as many of each operand.
struct Chunk {
  void* result;
  std::array<const void*, max_chunk_operands> operands;
  std::int64_t size;
};

// Calls `loop(chunk, context)` on chunks that cover the result, on several threads if that pays.
// `cost` is about how many simple operations one element takes.
void for_each_chunk(Tensor& result, std::span<const Tensor* const> operands, std::int64_t cost,
                    void (*loop)(const Chunk&, const void*), const void* context);

// A list under dimensions that broadcast it along the axis that `inner_rank` others follow.
inline Tensor per_channel(const Tensor& list, std::size_t inner_rank) {
  Extents extents(inner_rank + 1, 1);
  extents.front() = list.size();
  return list.reshaped(std::move(extents));
}

// Fills `result` with `operand`, repeated. For any element type.
void broadcast_into(Tensor& result, const Tensor& operand);

// Sets each element of `result`, which may also be an operand, to `function` of the operands' elements:
// `map_elements<bool, float, float>(result, std::less(), a, b)`.
template <class Result, class... Elements, class Function, class... Tensors>
void map_elements(Tensor& result, const Function& function, const Tensors&... operands) {
  static_assert(sizeof...(Elements) == sizeof...(operands) && sizeof...(operands) <= max_chunk_operands);
  const auto loop = [](const Chunk& whole, const void* context) {
    const auto apply_to_chunk = [&]<std::size_t... operand>(std::index_sequence<operand...>) {
      // Local copies, which the compiler can see that no store changes.
      const Chunk chunk = whole;
      const Function apply = *static_cast<const Function*>(context);
      auto* const out = static_cast<Result*>(chunk.result);
#ifndef __clang__
#pragma GCC ivdep  // The result overlaps an operand exactly or not at all.
#endif
      for (std::int64_t i = 0; i < chunk.size; ++i) {
        out[i] = static_cast<Result>(apply(static_cast<const Elements*>(chunk.operands[operand])[i]...));
      }
    };
    vectorised_on<Result, Elements...>([&] { apply_to_chunk(std::index_sequence_for<Elements...>()); });
  };
  for_each_chunk(result, std::array{&operands...}, 1, loop, &function);
}

}  // namespace nir
