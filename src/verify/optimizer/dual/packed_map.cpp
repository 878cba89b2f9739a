#include "src/verify/optimizer/dual/packed_map.hpp"

#include <algorithm>
#include <numeric>
#include <string_view>
#include <unordered_map>

#include "src/verify/network/gathered_gemm.hpp"

namespace nir::verifier::dual {

Rows Rows::transposed(Neuron first, std::size_t count) const {
  Rows result{.first_row = first,
              .starts = std::vector<std::size_t>(count + 1),
              .columns = std::vector<Neuron>(columns.size()),
              .weights = std::vector<float>(columns.size())};
  for (const Neuron column : columns) ++result.starts[column - first + 1];
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  std::vector<std::size_t> next = result.starts;
  for (std::size_t row = 0; row < size(); ++row) {
    for (std::size_t at = starts[row]; at < starts[row + 1]; ++at) {
      const std::size_t to = next[columns[at] - first]++;
      result.columns[to] = static_cast<Neuron>(first_row + row);
      result.weights[to] = weights[at];
    }
  }
  return result;
}

PackedMap::PackedMap(const Rows& rows, bool accumulate) : accumulate_(accumulate) {
  std::unordered_map<std::string_view, std::size_t> group_with_columns;
  std::vector<std::vector<Neuron>> members;
  for (Neuron row = 0; row < rows.size(); ++row) {
    const auto columns = rows.columns_of(row);
    if (accumulate && columns.empty()) continue;
    const std::string_view bytes(reinterpret_cast<const char*>(columns.data()), columns.size_bytes());
    const auto [found, fresh] = group_with_columns.try_emplace(bytes, members.size());
    if (fresh) members.emplace_back();
    members[found->second].push_back(row);
  }
  weights_.reserve(rows.weights.size());
  for (const std::vector<Neuron>& group : members) {
    const auto columns = rows.columns_of(group.front());
    groups_.push_back(
        {.rows = static_cast<std::uint32_t>(group.size()), .columns = static_cast<std::uint32_t>(columns.size())});
    for (const Neuron row : group) {
      neurons_.emplace_back(rows.first_row + row);
      weights_.append_range(std::span(rows.weights).subspan(rows.starts[row], columns.size()));
    }
    neurons_.append_range(columns);
    counting_.resize(std::max({counting_.size(), group.size(), columns.size()}));
  }
  std::ranges::iota(counting_, 0);
}

void PackedMap::apply(Block* values) const {
  GatheredGemm<float> panel{.weights = weights_.data(),
                            .lanes = block_lanes,
                            .from = reinterpret_cast<float*>(values),
                            .columns = counting_.data(),
                            .to = reinterpret_cast<float*>(values),
                            .rows = counting_.data(),
                            .accumulate = accumulate_};
  const Neuron* neurons = neurons_.data();
  for (const auto [rows, columns] : groups_) {
    panel.row_length = columns;
    panel.targets = {neurons, rows};
    panel.sources = {neurons + rows, columns};
    multiply(panel);
    neurons += rows + columns;
    panel.weights += std::size_t{rows} * columns;
  }
}

}  // namespace nir::verifier::dual
