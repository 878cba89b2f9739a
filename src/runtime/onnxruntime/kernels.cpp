// Where a kernel departs from the specification, with the optimizer on or off.
#include <algorithm>
#include <array>
#include <ranges>

#include <nir/ops.hpp>

#include "nir/shapes/window.hpp"
#include "src/runtime/onnxruntime/rules.hpp"

namespace nir::runtime::ort {
namespace {

bool pads_itself(op::AutoPad mode) { return mode == op::AutoPad::same_upper || mode == op::AutoPad::same_lower; }

// `weights` is the position of the operand that has the kernel's shape, if the attributes need not.
Dims kernel_of(const Site& site, const WindowAttributes& window, std::size_t weights) {
  if (!window.kernel_shape.empty()) return to_dims({std::from_range, window.kernel_shape});
  const Shape& shape = site.graph.type(site.operand(weights)).shape;
  return shape ? spatial(*shape) : Dims(window.strides.size());
}

// It pads by a negative amount where the last window ends early, and leaves dilations out of the amount.
template <class Struct, std::size_t Weights = 1>
Patch check_same_padding(const Site& site) {
  const WindowAttributes window = window_attributes(*site.node.op.as<Struct>());
  if (!pads_itself(window.auto_pad)) return {};
  const Dims kernel = kernel_of(site, window, Weights);
  for (const auto [size, dilation] : std::views::zip(kernel, window.dilations)) {
    if (dilation != 1 && size != 1) return site.refuse("pads a dilated window as if it were not dilated");
  }
  const Shape& shape = site.graph.type(site.operand(0)).shape;
  const Dims input = shape ? spatial(*shape) : Dims(window.strides.size());
  const std::int64_t harmless = window.auto_pad == op::AutoPad::same_upper ? 1 : 2;
  for (const auto [extent, size, stride] : std::views::zip(input, kernel, window.strides)) {
    const std::int64_t last = extent.is_number() ? ((*extent.number() + stride - 1) % stride) + 1 : stride;
    if (last - size.number().value_or(1) <= harmless) continue;
    constexpr std::string_view message = "skips the first elements where a stride passes the kernel under auto_pad";
    return extent.is_number() ? site.refuse_defect(message) : site.refuse(message);
  }
  return {};
}

Patch check_transposed_padding(const Site& site) {
  const WindowAttributes window = window_attributes(*site.node.op.as<op::ConvTranspose>());
  if (!pads_itself(window.auto_pad) || !window.output_shape.empty()) return {};
  for (const auto [axis, size] : std::views::enumerate(kernel_of(site, window, 1))) {
    const auto position = static_cast<std::size_t>(axis);
    const auto at = [position](std::span<const std::int64_t> list, std::int64_t usual) {
      return list.empty() ? usual : list[position];
    };
    const Dim reach = ((size - 1) * at(window.dilations, 1)) + 1 + at(window.output_padding, 0);
    if (certainly_at_most(at(window.strides, 1), reach)) continue;
    return site.refuse_defect("gives fewer positions where a stride passes the kernel under auto_pad");
  }
  return {};
}

Patch check_unpooling(const Site& site) {
  return site.operand(2) ? site.refuse("counts the indices in output_shape, and not in the window's own shape")
                         : Patch();
}

Patch check_blocks(const Site& site) {
  const Extents& pads = site.node.op.as<op::Col2Im>()->pads;
  if (pads.size() == 4 || std::ranges::all_of(pads, std::logical_not())) return {};
  return site.refuse_defect("misplaces padded blocks, except on two axes");
}

bool gives_integers(const Site& site) { return is_integer(site.graph.type(site.result()).element); }

// These take int64 through float64, which only matters for what is computed in a run.
Patch check_large_integers(const Site& site) {
  const auto* mod = site.node.op.as<op::Mod>();
  const ElementType type = site.graph.type(site.result()).element;
  if (!gives_integers(site) || bit_width(type) < 64 || (mod != nullptr && !mod->fmod)) return {};
  return site.survey.varies(site.result()) ? site.refuse("rounds large integers to float64") : Patch();
}

Patch check_shift(const Site& site) {
  const Tensor* distances = site.survey.constant(site.operand(1));
  const auto is_within = [&](double distance) { return distance < bit_width(distances->element_type()); };
  if (distances != nullptr && std::ranges::all_of(distances->to_reals(), is_within)) return {};
  return site.refuse("takes the distance modulo the width");
}

Patch check_empty_reduction(const Site& site) {
  if (site.graph.type(site.operand(0)).size() != 0 || site.graph.type(site.result()).size() == 0) return {};
  return site.refuse("may give another result for a tensor without elements");
}

// Their rules are with those of their fused forms.
Patch note_softmax(const Site& site) {
  site.findings.has_departures |= site.graph.type(site.result()).element == ElementType::int8;
  return {};
}

Patch note_coarse_product(const Site& site) {
  site.findings.has_departures |= site.node.op.as<op::microsoft::MatMulNBits>()->accuracy_level == 4;
  return {};
}

}  // namespace

Rules kernel_departures() {
  static constexpr auto rules = std::to_array<Rule>({
      {&op::Conv::schema, check_same_padding<op::Conv>},
      {&op::ConvInteger::schema, check_same_padding<op::ConvInteger>},
      {&op::QLinearConv::schema, check_same_padding<op::QLinearConv, 3>},
      {&op::MaxPool::schema, check_same_padding<op::MaxPool>},
      {&op::AveragePool::schema, check_same_padding<op::AveragePool>},
      {&op::LpPool::schema, check_same_padding<op::LpPool>},
      {&op::microsoft::QLinearAveragePool::schema, check_same_padding<op::microsoft::QLinearAveragePool>},
      {&op::ConvTranspose::schema, check_transposed_padding},
      {&op::MaxUnpool::schema, check_unpooling},
      {&op::Col2Im::schema, check_blocks},
      {&op::Pow::schema, check_large_integers},
      {&op::Mod::schema, check_large_integers},
      {&op::BitShift::schema, check_shift},
      {&op::ReduceMax::schema, check_empty_reduction},
      {&op::ReduceMin::schema, check_empty_reduction},
      {&op::microsoft::QLinearSoftmax::schema, note_softmax},
      {&op::microsoft::MatMulNBits::schema, note_coarse_product},
  });
  return rules;
}

}  // namespace nir::runtime::ort
