#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <Eigen/Core>
#include <Eigen/SparseCore>
#include <nir/layers.hpp>

/// A Network's layers as Eigen's matrices. A row is an output. <nir/nir.hpp> leaves this header out.
namespace nir {

using SparseMatrix = Eigen::SparseMatrix<double, Eigen::RowMajor, Eigen::Index>;

inline SparseMatrix to_sparse_matrix(const LinearMap& map) {
  const SparseMap sparse = to_sparse(map);
  const std::size_t rows = row_count(map);
  std::vector<Eigen::Triplet<double, Eigen::Index>> entries;
  entries.reserve(sparse.entries.size());
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t at = sparse.row_starts[row]; at < sparse.row_starts[row + 1]; ++at) {
      entries.emplace_back(row, sparse.entries[at].column, sparse.entries[at].weight);
    }
  }
  SparseMatrix matrix(static_cast<Eigen::Index>(rows), static_cast<Eigen::Index>(sparse.columns));
  matrix.setFromTriplets(entries.begin(), entries.end());
  return matrix;
}

/// With every entry stored, which for a convolution is many more than it has weights.
inline Eigen::MatrixXd to_matrix(const LinearMap& map) { return to_sparse_matrix(map).toDense(); }

inline Eigen::VectorXd to_vector(std::span<const double> values) {
  return Eigen::Map<const Eigen::VectorXd>(values.data(), std::ssize(values));
}

/// The bias of an affine layer, with zeros where it has none.
inline Eigen::VectorXd bias_of(const Layer& layer) {
  const std::vector<double>& bias = std::get<layer::Affine>(layer.operation).bias;
  if (bias.empty()) return Eigen::VectorXd::Zero(static_cast<Eigen::Index>(layer.size));
  return to_vector(bias);
}

}  // namespace nir
