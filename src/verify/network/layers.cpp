#include <array>
#include <cstddef>
#include <variant>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/layers.hpp>

#include "src/verify/network/curves.hpp"
#include "src/verify/network/entries.hpp"
#include "src/verify/network/well_formed.hpp"

namespace nir {
namespace {

void require_factor(std::span<const double> vector, std::size_t size, std::string_view lines) {
  if (vector.size() == size) return;
  throw Error(Failure::usage, "usage",
              fmt::format("the vector has {} elements, but the map has {} {}", vector.size(), size, lines));
}

}  // namespace

std::vector<double> multiply(const LinearMap& map, std::span<const double> vector) {
  require_well_formed(map);
  require_factor(vector, column_count(map), "columns");
  std::vector<double> product(row_count(map));
  for (std::size_t row = 0; row < product.size(); ++row) {
    for_each_entry(map, row, [&](std::size_t column, double weight) { product[row] += weight * vector[column]; });
  }
  return product;
}

std::vector<double> multiply_transposed(const LinearMap& map, std::span<const double> vector) {
  require_well_formed(map);
  require_factor(vector, row_count(map), "rows");
  std::vector<double> product(column_count(map));
  for (std::size_t row = 0; row < vector.size(); ++row) {
    for_each_entry(map, row, [&](std::size_t column, double weight) { product[column] += weight * vector[row]; });
  }
  return product;
}

SparseMap to_sparse(const LinearMap& map) {
  SparseMap sparse{.columns = column_count(map)};
  for (std::size_t row = 0; row < row_count(map); ++row) {
    for_each_entry(map, row, [&](std::size_t column, double weight) {
      if (weight != 0) sparse.entries.push_back({.column = column, .weight = weight});
    });
    sparse.end_row();
  }
  return sparse;
}

std::string_view to_string(Curve curve) { return rule_of(curve).name; }

std::string_view kind_of(const Layer& layer) {
  if (const auto* activation = std::get_if<layer::Activation>(&layer.operation)) return to_string(activation->curve);
  constexpr std::array names{"input", "affine", "activation", "product", "opaque"};
  static_assert(names.size() == std::variant_size_v<decltype(layer.operation)>);
  return names.at(layer.operation.index());
}

}  // namespace nir
