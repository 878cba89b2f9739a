#pragma once

#include <cstddef>
#include <vector>

#include <boost/align/aligned_allocator.hpp>

#include "nir/huge_pages.hpp"
#include "src/verify/network/lanes.hpp"

namespace nir::verifier {

/// Room for blocks that starts on a cache line, even in a build whose own vectors need less.
template <class T>
struct BlockAllocator {
  using value_type = T;
  using Aligned = boost::alignment::aligned_allocator<T, line_bytes>;

  static T* allocate(std::size_t count) {
    T* const room = Aligned().allocate(count);
    prefer_huge_pages(room, count * sizeof(T));
    return room;
  }
  static void deallocate(T* room, std::size_t count) { Aligned().deallocate(room, count); }
  bool operator==(const BlockAllocator&) const = default;
};

template <AnyLanes Vector>
using Blocks = std::vector<Vector, BlockAllocator<Vector>>;

}  // namespace nir::verifier
