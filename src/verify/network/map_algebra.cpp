#include "src/verify/network/map_algebra.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "src/verify/network/entries.hpp"

namespace nir::verifier {
namespace {

/// The dense product is about this many times faster for each entry.
constexpr std::size_t dense_advantage = 6;
constexpr std::size_t max_composition_work = std::size_t{1} << 26;

bool is_identity(const LinearMap& map) {
  const auto* sparse = std::get_if<SparseMap>(&map);
  if (sparse == nullptr || row_count(map) != sparse->columns || sparse->entries.size() != sparse->columns) return false;
  for (std::size_t row = 0; row < sparse->columns; ++row) {
    const SparseMap::Entry& entry = sparse->entries[row];
    if (sparse->row_starts[row] != row || entry.column != row || entry.weight != 1) return false;
  }
  return true;
}

std::size_t row_length(const LinearMap& map, std::size_t row) {
  const auto* sparse = std::get_if<SparseMap>(&map);
  return sparse == nullptr ? column_count(map) : sparse->row_starts[row + 1] - sparse->row_starts[row];
}

bool suits_sparse(std::size_t entries, std::size_t places) { return entries * dense_advantage < places; }

std::optional<SparseMap> to_sparse(const DenseMap& dense) {
  SparseMap sparse{.columns = dense.columns};
  for (std::size_t row = 0; row < dense.rows; ++row) {
    for_each_entry(dense, row, [&](std::size_t column, double weight) {
      if (weight != 0) sparse.entries.push_back({.column = column, .weight = weight});
    });
    sparse.end_row();
    if (!suits_sparse(sparse.entries.size(), dense.weights.size())) return {};
  }
  return sparse;
}

DenseMap to_dense(const SparseMap& sparse) {
  DenseMap dense{.rows = sparse.row_starts.size() - 1, .columns = sparse.columns};
  dense.weights.resize(dense.rows * dense.columns);
  for (std::size_t row = 0; row < dense.rows; ++row) {
    for_each_entry(sparse, row,
                   [&](std::size_t column, double weight) { dense.weights[(row * dense.columns) + column] += weight; });
  }
  return dense;
}

}  // namespace

SparseMap sparse_product(const LinearMap& outer, const LinearMap& inner) {
  SparseMap product{.columns = column_count(inner)};
  std::vector<std::size_t> place_after(product.columns);  // Each column's latest entry, counted from one.
  for (std::size_t row = 0; row < row_count(outer); ++row) {
    for_each_entry(outer, row, [&](std::size_t middle, double outer_weight) {
      for_each_entry(inner, middle, [&](std::size_t column, double inner_weight) {
        if (place_after[column] <= product.row_starts.back()) {
          product.entries.push_back({.column = column});
          place_after[column] = product.entries.size();
        }
        product.entries[place_after[column] - 1].weight += outer_weight * inner_weight;
      });
    });
    product.end_row();
  }
  return product;
}

LinearMap without_zeros(const LinearMap& map) {
  const auto* dense = std::get_if<DenseMap>(&map);
  if (dense == nullptr) return map;
  if (std::optional<SparseMap> sparse = to_sparse(*dense)) return *std::move(sparse);
  return map;
}

bool worth_composing(const LinearMap& outer, const LinearMap& inner) {
  if (is_identity(outer) || is_identity(inner)) return true;
  if (std::holds_alternative<ConvolutionMap>(outer) || std::holds_alternative<ConvolutionMap>(inner)) return false;
  std::size_t entries_apart = 0;
  std::size_t entries_composed = 0;
  std::size_t work = 0;
  for (std::size_t row = 0; row < row_count(inner); ++row) entries_apart += row_length(inner, row);
  for (std::size_t row = 0; row < row_count(outer) && work <= max_composition_work; ++row) {
    std::size_t products = 0;
    for_each_entry(outer, row, [&](std::size_t middle, double) { products += row_length(inner, middle); });
    entries_apart += row_length(outer, row);
    entries_composed += std::min(products, column_count(inner));
    work += products;
  }
  return work <= max_composition_work && entries_composed <= 2 * entries_apart;
}

LinearMap compose(const LinearMap& outer, LinearMap inner) {
  if (is_identity(outer)) return inner;
  if (is_identity(inner)) return outer;
  SparseMap product = sparse_product(outer, inner);
  if (suits_sparse(product.entries.size(), row_count(outer) * product.columns)) return product;
  return to_dense(product);
}

}  // namespace nir::verifier
