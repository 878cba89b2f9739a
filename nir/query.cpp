#include <algorithm>
#include <functional>
#include <ranges>

#include <nir/query.hpp>

namespace nir {
namespace {

std::size_t total_size(const std::vector<QueryTensor>& tensors) {
  return std::ranges::fold_left(tensors | std::views::transform(&QueryTensor::size), 0UZ, std::plus{});
}

}  // namespace

std::size_t QueryTensor::size() const { return std::ranges::fold_left(shape, 1UZ, std::multiplies<std::size_t>{}); }

std::size_t Query::input_size() const { return total_size(inputs); }

std::size_t Query::output_size() const { return total_size(outputs); }

}  // namespace nir
