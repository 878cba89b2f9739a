#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace nir {

// An Einsum's equation for operands of known ranks. Each axis has a label: a letter's code or, for the axes of an
// ellipsis, a number from `first_ellipsis_label` on, counted from the last of them.
struct EinsumEquation {
  using Labels = std::vector<std::size_t>;
  static constexpr std::size_t first_ellipsis_label = 128;

  // Rejects an equation that is malformed, or that does not fit the ranks.
  EinsumEquation(std::string_view text, std::span<const std::size_t> ranks);

  std::vector<Labels> operands;
  Labels result;
};

}  // namespace nir
