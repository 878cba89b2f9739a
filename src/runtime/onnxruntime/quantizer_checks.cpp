// The quantizers that the other rules take for granted, and those that the optimizer mishandles.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <nir/ops.hpp>

#include "src/runtime/onnxruntime/quantizer.hpp"
#include "src/runtime/onnxruntime/rules.hpp"

namespace nir::runtime::ort {
namespace {

Patch check_parameters(const Site& site) {
  const Survey& survey = site.survey;
  const bool has_constants = !survey.varies(site.operand(1)) && (!site.operand(2) || !survey.varies(site.operand(2)));
  if (has_constants && !survey.varies(site.result())) return {};
  const std::optional<Quantizer> own =
      as_quantizer(survey, &site.node).or_else([&] { return as_dequantizer(survey, &site.node); });
  if (!own) {
    return site.refuse("may fuse it with its neighbours, which nir follows only for stored scales and zero points");
  }
  if (!is_integer(own->type) || site.graph.type(site.operand(1)).element != ElementType::float32) {
    return site.refuse("has its own rounding for these types, and nir follows it only between float32 and integers");
  }
  if (std::ranges::all_of(own->scales, [](double scale) { return scale > 0; })) return {};
  return site.refuse("drops and moves the nodes around it as if its scale were positive");
}

// Whether the optimizer may follow the node with a copy of the dequantizer before it.
bool may_get_copy(const Survey& survey, const Node& mover) {
  const auto quantizes = [](const Node* reader) { return reader->op.is<op::QuantizeLinear>(); };
  return mover.provenance.is_repeated || std::ranges::none_of(survey.readers(mover.outputs.front()), quantizes);
}

bool is_moved(const Survey& survey, ValueId value, bool is_per_tensor) {
  for (std::vector open{value}; !open.empty();) {
    const ValueId next = open.back();
    open.pop_back();
    for (const Node* reader : survey.readers(next)) {
      const bool is_first = reader->inputs.front() == next;
      if (is_first && carries_quantizers(*reader) && (is_per_tensor || reader->op.is<op::Transpose>()) &&
          may_get_copy(survey, *reader)) {
        return true;
      }
      // A Gemm is made of it behind a Reshape.
      const auto adds = [](const Node* after) { return after->op.is<op::Add>(); };
      if (is_first && reader->op.is<op::MatMul>() && survey.rank(next) != 2 &&
          std::ranges::any_of(survey.readers_after(reader->outputs.front()), adds)) {
        return true;
      }
      if (survey.handed_on(*reader) == next || (is_first && reader->op.is<op::Pad>())) {
        open.push_back(reader->outputs.front());
      }
    }
  }
  return false;
}

// Its copy's quantizer has no zero point either, and so gives uint8.
Patch check_omitted_zero_point(const Site& site) {
  const ElementType type = site.graph.type(site.operand(0)).element;
  if (site.operand(2) || type == ElementType::uint8) return {};
  const bool is_among_transposes = site.survey.varies(site.result()) && site.survey.has_any_of<op::Transpose>();
  if (!is_among_transposes && !is_moved(site.survey, site.result(), site.graph.type(site.operand(1)).size() == 1)) {
    return {};
  }
  return site.refuse_defect(fmt::format(
      "may quantize its result again as uint8 and not as {}, since it has no zero point and its result is moved",
      to_string(type)));
}

// The case in which that is certain. The node then has a quantizer after it, and so gets no other.
Patch requantize_unsigned(const Site& site) {
  const Survey& survey = site.survey;
  const std::optional<Quantizer> source = dequantizer_of(survey, site.operand(0));
  if (!source || source->axis || !source->zero_points.empty() || source->type == ElementType::uint8) return {};
  const auto takes_it_in = [](const Node* reader) { return is_any_of<op::QuantizeLinear, op::Gemm>(*reader); };
  if (!carries_quantizers(site.node) || survey.handed_on(site.node) || !survey.is_as_in_file(site.node) ||
      !survey.is_as_in_file(*source->node) || site.findings.has_departures ||
      site.graph.type(site.result()).element != ElementType::float32 ||
      std::ranges::any_of(survey.readers_after(site.result()), takes_it_in)) {
    return {};
  }
  site.warn(fmt::format(R"(quantizes its result as uint8 and not as {}, since the dequantizer "{}" has no zero point)",
                        to_string(source->type), site.graph.label(*source->node)));
  return [scale = source->scale()](const Editor& editor) {
    const Value codes = editor.add(op::QuantizeLinear{}, {editor.as_written(), editor.number(scale)});
    return editor.add(op::DequantizeLinear{}, {codes, editor.number(scale)});
  };
}

// A limit that is within float32's epsilon of the quantizer's own is dropped, however small the scale.
Patch allow_for_dropped_clip(const Site& site) {
  constexpr double epsilon = std::numeric_limits<float>::epsilon();
  for (const Quantizer& quantizer : quantizers_after(site.survey, site.result())) {
    const double step = quantizer.scale();
    for (const auto& [position, code] : {std::pair(1UZ, quantizer.lowest()), std::pair(2UZ, quantizer.highest())}) {
      const std::optional<double> limit = site.survey.scalar(site.operand(position));
      const double gap = limit ? std::abs(*limit - ((code - quantizer.zero_point()) * step)) : 0;
      if (gap < step / 4 || gap > 2 * epsilon) continue;
      site.findings.exceeds_rounding = true;
      return [](const Editor& editor) { return editor.noisy(editor.as_written(), editor.number(2 * epsilon)); };
    }
  }
  return {};
}

}  // namespace

Rules unsigned_copies() { return on_movers<requantize_unsigned>; }

Rules quantizer_allowances() {
  static constexpr auto rules = std::to_array<Rule>({
      {&op::QuantizeLinear::schema, check_parameters},
      {&op::DequantizeLinear::schema, check_parameters},
      {&op::DequantizeLinear::schema, check_omitted_zero_point},
      {&op::Clip::schema, allow_for_dropped_clip},
  });
  return rules;
}

}  // namespace nir::runtime::ort
