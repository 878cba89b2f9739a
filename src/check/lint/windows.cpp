// Convolutions and pools on which runtimes disagree. docs/reference/diagnostics.md links to the evidence.
#include <algorithm>
#include <cstdint>
#include <optional>

#include <fmt/format.h>
#include <nir/ops/convolution.hpp>
#include <nir/ops/pooling.hpp>

#include "nir/shapes/window.hpp"
#include "src/check/lint/rules.hpp"

namespace nir::checking {
namespace {

bool pads_to_same(const WindowAttributes& window) {
  return window.auto_pad == op::AutoPad::same_upper || window.auto_pad == op::AutoPad::same_lower;
}

std::optional<Extents> spatial_extents(const Graph& graph, ValueId value) {
  const Shape& shape = graph.type(value).shape;
  return shape && shape->size() > 2 ? to_extents(spatial(*shape)) : std::nullopt;
}

void lint_dilation(const Graph& graph, const Node& node, const WindowAttributes& window, Remarks& remarks) {
  const bool is_dilated = std::ranges::any_of(window.dilations, [](std::int64_t step) { return step > 1; });
  if (!is_dilated || !pads_to_same(window)) return;
  remarks.warn("dilated-auto-pad", graph, node,
               "with dilations, some runtimes refuse a SAME auto_pad or pad too little; state the pads");
}

void lint_pool(const Graph& graph, const Node& node, const WindowAttributes& window, bool counts_padding,
               Remarks& remarks) {
  lint_dilation(graph, node, window, remarks);
  if (!window.ceil_mode || window.auto_pad != op::AutoPad::notset) return;
  const std::optional<Extents> input = spatial_extents(graph, node.inputs[0]);
  if (!input) return;
  for (const WindowAxis& axis : resolve_window(window, *input, {std::from_range, window.kernel_shape})) {
    // How far the padded input reaches beyond the last window.
    const std::int64_t rest = axis.input + axis.pad_end - 1 - axis.position(axis.output - 1, axis.kernel - 1);
    if (rest > 0) {
      remarks.warn("ceil-mode-window", graph, node,
                   fmt::format("ceil_mode adds a window that starts past the input; runtimes that drop it give "
                               "a size of {}, and others one more",
                               axis.output));
      return;
    }
    if (rest < 0 && counts_padding) {
      remarks.warn("ceil-mode-window", graph, node,
                   "the last window overhangs the padding, and runtimes differ on whether count_include_pad "
                   "counts the overhang");
      return;
    }
  }
}

void lint_transposed(const Graph& graph, const Node& node, const WindowAttributes& window, Remarks& remarks) {
  if (!pads_to_same(window) && window.output_shape.empty()) return;
  const std::optional<Extents> input = spatial_extents(graph, node.inputs[0]);
  const std::optional<Extents> kernel = spatial_extents(graph, node.inputs[1]);
  if (!input || !kernel) return;
  for (const WindowAxis& axis : resolve_transposed_window(window, *input, *kernel)) {
    if (axis.pad_begin == axis.pad_end) continue;
    remarks.warn("uneven-transposed-pads", graph, node,
                 fmt::format("its implied pads are {} and {}, and runtimes differ on which end gets which; "
                             "state the pads",
                             axis.pad_begin, axis.pad_end));
    return;
  }
}

}  // namespace

void lint_windows(const Graph& graph, const Node& node, Remarks& remarks) {
  node.op.match(
      [&](const op::Conv& op) { lint_dilation(graph, node, window_attributes(op), remarks); },
      [&](const op::ConvTranspose& op) { lint_transposed(graph, node, window_attributes(op), remarks); },
      [&](const op::MaxPool& op) { lint_pool(graph, node, window_attributes(op), false, remarks); },
      [&](const op::LpPool& op) { lint_pool(graph, node, window_attributes(op), false, remarks); },
      [&](const op::AveragePool& op) { lint_pool(graph, node, window_attributes(op), op.count_include_pad, remarks); },
      [](const Op&) {});
}

}  // namespace nir::checking
