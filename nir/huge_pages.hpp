#pragma once

#include <cstddef>
#include <memory>

#include <sys/mman.h>

namespace nir {

// For fresh memory that is about to be filled: faulting in small pages would take longer than writing them.
inline void prefer_huge_pages(void* memory, std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{1} << 21;
  if (bytes < 2 * huge_page || !std::align(huge_page, huge_page, memory, bytes)) return;
  madvise(memory, bytes / huge_page * huge_page, MADV_HUGEPAGE);  // It is only advice, so failing does no harm.
}

}  // namespace nir
