#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "src/verify/optimizer/dual/block.hpp"

namespace nir::verifier::dual {

/// Rows of a matrix between two runs of a subnetwork's neurons.
struct Rows {
  Neuron first_row = 0;
  std::vector<std::size_t> starts{0};
  std::vector<Neuron> columns;
  std::vector<float> weights;

  std::size_t size() const { return starts.size() - 1; }
  void end_row() { starts.push_back(columns.size()); }
  std::span<const Neuron> columns_of(std::size_t row) const {
    return std::span(columns).subspan(starts[row], starts[row + 1] - starts[row]);
  }

  /// Every column must be among the `count` from `first` on.
  Rows transposed(Neuron first, std::size_t count) const;
};

/// A matrix whose rows are grouped by the columns that they read, so that each group is a small dense product. The
/// channels at one position of a convolution make a group, however many neurons have been dropped on either side.
class PackedMap {
 public:
  PackedMap(const Rows& rows, bool accumulate);

  /// Rows and columns are both positions in `values`.
  void apply(Block* values) const;

  std::size_t entries() const { return weights_.size(); }

 private:
  struct Group {
    std::uint32_t rows = 0;
    std::uint32_t columns = 0;
  };

  bool accumulate_;
  std::vector<Group> groups_;
  std::vector<Neuron> neurons_;  // Each group's rows, then its columns.
  std::vector<float> weights_;
  std::vector<Neuron> counting_;
};

}  // namespace nir::verifier::dual
