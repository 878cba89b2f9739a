// An average pool may count its overhang, and a Pad is merged into the pool that reads it.
#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/format.h>
#include <nir/ops.hpp>

#include "nir/shapes/window.hpp"
#include "src/runtime/onnxruntime/quantizer.hpp"
#include "src/runtime/onnxruntime/rules.hpp"

namespace nir::runtime::ort {
namespace {

// From this opset on, the float kernel leaves the overhang out.
constexpr int mended_opset = 19;

std::optional<Window> window_of(const op::AveragePool& pool, const Type& input) {
  const std::optional<Extents> sizes = input.shape ? to_extents(spatial(*input.shape)) : std::nullopt;
  if (!sizes) return {};
  return resolve_window(window_attributes(pool), *sizes, pool.kernel_shape);
}

std::int64_t overhang_of(const WindowAxis& axis) {
  return std::max<std::int64_t>(0, axis.position(axis.output - 1, axis.kernel - 1) + 1 - axis.input - axis.pad_end);
}

// Whether `ceil_mode` may let the last window reach past the padding.
bool may_overhang(const op::AveragePool& pool, const Type& input) {
  if (!pool.ceil_mode || std::ranges::all_of(pool.strides, [](auto stride) { return stride == 1; })) return false;
  const std::optional<Window> window = window_of(pool, input);
  return !window || std::ranges::any_of(*window, overhang_of);
}

// The pool that counts its overhang as padding. Nothing if that depends on sizes that are open.
std::optional<op::AveragePool> counting_overhang(op::AveragePool pool, const Type& input) {
  const std::optional<Window> window = window_of(pool, input);
  if (!window) return {};
  pool.auto_pad = op::AutoPad::notset;
  pool.ceil_mode = false;
  pool.count_include_pad = true;
  pool.pads.assign_range(*window | std::views::transform(&WindowAxis::pad_begin));
  for (const WindowAxis& axis : *window) {
    pool.pads.push_back(std::max<std::int64_t>(0, axis.position(axis.output - 1, axis.kernel - 1) + 1 - axis.input));
  }
  return pool;
}

Patch count_overhang(const Site& site) {
  const auto& pool = *site.node.op.as<op::AveragePool>();
  const Type& input = site.graph.type(site.operand(0));
  const int opset = site.node.provenance.opset;
  if (!pool.count_include_pad || opset >= mended_opset || !may_overhang(pool, input)) return {};
  constexpr std::string_view message = "counts what ceil_mode overhangs as padding, before opset 19";
  const std::optional<op::AveragePool> counting = counting_overhang(pool, input);
  if (!counting || opset == 0) return site.refuse(message);
  site.warn(message);
  return [counting](const Editor& editor) { return editor.add(*counting, editor.operands()); };
}

// The kernel for blocks of channels, which are 8 or 16 wide, still counts it. So does the integer kernel.
bool may_run_in_blocks(const Type& input, std::int64_t width) {
  return !input.shape || (input.shape->size() == 4 && (*input.shape)[1].number().value_or(0) % width == 0);
}

Patch allow_for_overhang(const Site& site) {
  const auto& pool = *site.node.op.as<op::AveragePool>();
  const Type& input = site.graph.type(site.operand(0));
  if (!pool.count_include_pad || !may_overhang(pool, input)) return {};
  const bool is_quantized =
      dequantizer_before(site.survey, site.operand(0)) && !quantizers_after(site.survey, site.result()).empty();
  if (input.element != ElementType::float32 || (!is_quantized && !may_run_in_blocks(input, 8))) return {};
  constexpr std::string_view message = "may run it in a kernel that counts what ceil_mode overhangs as padding";
  const std::optional<op::AveragePool> counting = counting_overhang(pool, input);
  if (!counting) return site.refuse(message);
  site.warn(message);
  site.findings.exceeds_rounding = true;
  site.findings.is_guess = true;
  return [counting](const Editor& editor) {
    return editor.between(editor.as_written(), editor.add(*counting, editor.operands()));
  };
}

Patch run_in_blocks(const Site& site) {
  const auto& pool = *site.node.op.as<op::AveragePool>();
  const Type& input = site.graph.type(site.operand(0));
  if (!pool.count_include_pad || !may_overhang(pool, input) || input.element != ElementType::float32 ||
      !may_run_in_blocks(input, 16)) {
    return {};
  }
  const std::optional<op::AveragePool> counting = counting_overhang(pool, input);
  if (!counting) return {};
  return [counting](const Editor& editor) { return editor.add(*counting, editor.operands()); };
}

// Null unless it is one that the optimizer merges.
const Node* as_zero_pad(const Survey& survey, const Node& node) {
  const auto* pad = node.op.as<op::Pad>();
  if (pad == nullptr || pad->mode != op::PadMode::constant || operand_of(node, 3)) return nullptr;
  const ValueId filler = operand_of(node, 2);
  if (filler && survey.scalar(filler) != 0) return nullptr;
  const Tensor* pads = survey.constant(node.inputs[1]);
  return pads != nullptr && std::ranges::all_of(pads->to_integers(), [](auto size) { return size >= 0; }) ? &node
                                                                                                          : nullptr;
}

const Node* zero_pad_before(const Site& site, ValueId value) {
  const Node& source = site.source(value);
  return as_zero_pad(site.survey, source.op.is<op::Cast>() ? site.source(source.inputs.front()) : source);
}

bool is_never_negative(const Survey& survey, ValueId value) {
  constexpr int longest_path = 64;
  for (int step = 0; step < longest_path; ++step) {
    const Node& node = survey.graph().producer(survey.behind(value));
    if (is_unsigned(survey.graph().type(value).element)) return true;
    if (is_any_of<op::Relu, op::Abs, op::Sigmoid, op::HardSigmoid, op::Softmax, op::Exp, op::Softplus>(node)) {
      return true;
    }
    if (node.op.is<op::Clip>()) {
      const ValueId upper = operand_of(node, 2);
      return survey.scalar(operand_of(node, 1)) >= 0 && (!upper || survey.scalar(upper) >= 0);
    }
    if (const std::optional<Quantizer> source = as_dequantizer(survey, &node)) {
      return !source->axis && source->scale() > 0 && source->zero_point() == source->lowest();
    }
    const bool keeps_signs = carries_quantizers(node) || is_any_of<op::MaxPool, op::AveragePool>(node);
    if (!keeps_signs && as_zero_pad(survey, node) == nullptr) return false;
    value = node.inputs.front();
  }
  return false;
}

// Another reader that computes with the padded tensor keeps the Pad in the graph.
bool is_kept(const Site& site, const Node& pad) {
  const auto is_another = [&](const Node* reader) {
    return reader != &site.node && stays_one_reader(site.survey, *reader);
  };
  return !pad.provenance.is_repeated && std::ranges::any_of(site.survey.readers(pad.outputs.front()), is_another);
}

bool changes_nothing(const Site& site, const op::MaxPool& pool, const Node& pad) {
  const bool is_dilated = std::ranges::any_of(pool.dilations, [](auto step) { return step != 1; });
  const bool adds_nothing = std::ranges::all_of(site.survey.constant(pad.inputs[1])->to_integers(), std::logical_not());
  if (adds_nothing && zero_pad_before(site, pad.inputs[0]) == nullptr) return true;
  return !pool.ceil_mode && !is_dilated && is_never_negative(site.survey, pad.inputs[0]);
}

bool changes_nothing(const Site& /*site*/, const op::AveragePool& pool, const Node& /*pad*/) {
  const bool is_merged = pool.count_include_pad || std::ranges::all_of(pool.pads, std::logical_not());
  return !is_merged || !pool.ceil_mode;
}

template <class Struct>
Patch merge_pad(const Site& site) {
  Struct pool = *site.node.op.as<Struct>();
  if (pool.auto_pad != op::AutoPad::notset || !site.survey.template has_any_of<op::Pad>()) return {};
  const Node* pad = zero_pad_before(site, site.operand(0));
  if (pad == nullptr || is_kept(site, *pad) || changes_nothing(site, pool, *pad)) return {};

  const std::string merging = fmt::format("merges the Pad \"{}\" into it", site.graph.label(*pad));
  const bool is_certain = site.survey.only_reader(pad->outputs.front()) == &site.node &&
                          site.node.outputs.size() == 1 && site.survey.is_as_in_file(*pad) &&
                          site.survey.is_as_in_file(site.node) && zero_pad_before(site, pad->inputs[0]) == nullptr &&
                          !site.findings.has_departures;
  if (!is_certain) {
    return site.refuse_defect(fmt::format("may merge the Pad \"{}\" into it, which changes the windows at the border",
                                          site.graph.label(*pad)));
  }

  const Extents pads = site.survey.constant(pad->inputs[1])->to_integers();
  const std::size_t axes = pool.kernel_shape.size();
  if (pads[0] != 0 || pads[1] != 0 || pads[axes + 2] != 0 || pads[axes + 3] != 0) return {};
  pool.pads.resize(2 * axes);
  for (std::size_t i = 0; i < 2 * axes; ++i) {
    pool.pads[i] += pads[i + (i < axes ? 2 : 4)];
    if (pool.pads[i] >= pool.kernel_shape[i % axes]) return site.refuse_defect(merging + ", and then rejects its pads");
  }
  const Type& input = site.graph.type(pad->inputs[0]);
  const Shape& result = site.graph.type(site.result()).shape;
  if (pool.ceil_mode &&
      (!input.shape || !result ||
       !std::ranges::equal(window_output(window_attributes(pool), spatial(*input.shape), to_dims(pool.kernel_shape)),
                           spatial(*result), certainly_equal))) {
    return site.refuse_defect(merging + ", and may then leave out the last window");
  }
  if constexpr (std::same_as<Struct, op::AveragePool>) {
    pool.count_include_pad = true;
    if (site.node.provenance.opset < mended_opset && may_overhang(pool, input)) {
      const std::optional<op::AveragePool> counting = counting_overhang(pool, input);
      if (!counting) return site.refuse(merging + ", and may then count what ceil_mode overhangs");
      site.warn(merging + ", and then counts what ceil_mode overhangs as padding");
      pool = *counting;
    }
  } else {
    site.warn(merging + ", so that the zeros no longer count where a window's elements are negative");
  }
  return [pool, pad](const Editor& editor) { return editor.add(pool, {editor[pad->inputs[0]]}); };
}

// Once the overhang is counted as padding, a merge is the only other thing that can change such a pool.
Patch count_overhang_after_pad(const Site& site) {
  Patch counted = count_overhang(site);
  if (counted && zero_pad_before(site, site.operand(0)) != nullptr) {
    Findings merged;
    merge_pad<op::AveragePool>({.survey = site.survey, .graph = site.graph, .node = site.node, .findings = merged});
    site.findings.unknown.append_range(merged.unknown);
  }
  return counted;
}

}  // namespace

Rules pool_departures() {
  static constexpr auto rules = std::to_array<Rule>({{&op::AveragePool::schema, count_overhang_after_pad}});
  return rules;
}

Rules pool_allowances() {
  static constexpr auto rules = std::to_array<Rule>({{&op::AveragePool::schema, allow_for_overhang}});
  return rules;
}

Rules pools_in_blocks() {
  static constexpr auto rules = std::to_array<Rule>({{&op::AveragePool::schema, run_in_blocks}});
  return rules;
}

Rules pad_merges() {
  static constexpr auto rules = std::to_array<Rule>({
      {&op::MaxPool::schema, merge_pad<op::MaxPool>},
      {&op::AveragePool::schema, merge_pad<op::AveragePool>},
  });
  return rules;
}

}  // namespace nir::runtime::ort
