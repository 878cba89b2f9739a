#include "src/verify/tasks/compare/compared_model.hpp"

#include <algorithm>
#include <ranges>

#include <nir/lower.hpp>

#include "src/passes/inlining.hpp"
#include "src/verify/bounds/batched_ibp.hpp"
#include "src/verify/lower/quantized.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/time_slices.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {

ComparedModel::ComparedModel(const Graph& graph, const Box& inputs, Arithmetic arithmetic)
    : graph_(passes::inline_bodies(graph)),
      network_(nir::lower(
          graph_, {.arithmetic = lowering::has_quantized_activations(graph_) ? Arithmetic::quantized : arithmetic})),
      prepared_(graph_, network_),
      codes_(graph_),
      has_table_(network_.arithmetic() == Arithmetic::quantized),
      runner_(graph_) {
  for (std::size_t i = 0; i < inputs.lower.size(); ++i) {
    has_table_ = has_table_ && (codes_.is_quantized(i) || inputs.lower[i] == inputs.upper[i]);
  }
}

void ComparedModel::tabulate(const CodeCells& cells, std::size_t threads, const Deadline& deadline) {
  const std::size_t size = output_size();
  const std::size_t batch = std::clamp<std::size_t>(tuning::compare::neurons_per_batch / prepared_.fused().neuron_count,
                                                    max_block_lanes, tuning::compare::most_cells_per_batch);
  table_ = {.lower = std::vector(cells.count() * size, infinity),
            .upper = std::vector(cells.count() * size, -infinity)};
  std::vector<std::optional<BatchedIbp>> ibps(threads);
  run_in_slices((cells.count() + batch - 1) / batch, threads, deadline, [&](const TimeSlice& slice) {
    const std::size_t first = slice.job * batch;
    const std::size_t count = std::min(batch, cells.count() - first);
    std::vector<double> points;
    for (std::size_t cell = first; cell < first + count; ++cell) points.append_range(cells.middle_of(cell));
    std::optional<BatchedIbp>& ibp = ibps[slice.thread];
    if (!ibp) ibp.emplace(prepared_.fused());
    ibp->run(count, points, [&](std::size_t point, std::span<const double> lower, std::span<const double> upper) {
      for (std::size_t i = 0, at = (first + point) * size; i < size; ++i, ++at) {
        table_.lower[at] = std::min(table_.lower[at], lower[i]);
        table_.upper[at] = std::max(table_.upper[at], upper[i]);
      }
    });
    return true;
  });
}

Box ComparedModel::bound(const Box& inputs, const std::stop_token& stop) {
  const FusedNetwork& fused = prepared_.fused();
  if (!sweep_) sweep_.emplace(fused, 1, stop);
  const auto wanted = [&](std::size_t layer, std::span<const Neuron> unstable) {
    if (layer + 1 < fused.layers.size()) return std::ranges::to<std::vector>(unstable);
    return std::ranges::to<std::vector<Neuron>>(std::views::iota(0UZ, output_size()));
  };
  Domain domain{.inputs = inputs};
  const bool holds =
      sweep_->run(domain, {.by_crown = wanted}) && fused.finite && is_defined(fused, domain.pre_activations);
  if (holds) return ranges_after_curve(fused.output(), domain.pre_activations);
  return {.lower = std::vector(output_size(), -infinity), .upper = std::vector(output_size(), infinity)};
}

std::vector<Box> ComparedModel::outcomes(std::span<const double> inputs) {
  std::vector<Box> found;
  runner_.run(inputs, [&](std::span<const double> least, std::span<const double> most) {
    found.push_back({.lower = {std::from_range, least}, .upper = {std::from_range, most}});
  });
  return found;
}

}  // namespace nir::verifier
