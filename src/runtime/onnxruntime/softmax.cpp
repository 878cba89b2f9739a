// The integer Softmax multiplies by floor(1 / scale), and wraps an int8 result above 127.
#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include <nir/ops.hpp>

#include "nir/shapes/axes.hpp"
#include "src/runtime/onnxruntime/quantizer.hpp"
#include "src/runtime/onnxruntime/rules.hpp"

namespace nir::runtime::ort {
namespace {

namespace microsoft = op::microsoft;

struct Levels {
  Levels(float scale, double zero) : step(scale), count(std::floor(1 / scale)), zero_point(zero) {}

  bool can_wrap() const { return count + zero_point > 127; }
  // The kernel's exponentials leave room for a factor of e^5 times the row's size.
  bool can_overflow(const Dim& row) const {
    return row.is_number() && count > 148 * static_cast<double>(*row.number());
  }

  // From half a code below `code` on, a real value may be anything lower.
  Value wrapped_from(const Editor& editor, Value real, double code) const {
    constexpr double steepness = 16;  // in ranges for each code
    const Value excess =
        editor.add(op::Sub{}, {real, editor.number((code - 0.5 - (2 / steepness) - zero_point) * step)});
    const Value range = editor.number((count + 256) * step);
    const Value slope = editor.number(steepness * (count + 256));
    const Value drop = editor.add(op::Clip{}, {editor.add(op::Mul{}, {excess, slope}), editor.number(0), range});
    return editor.between(real, editor.add(op::Sub{}, {real, drop}));
  }

  double step;
  double count;
  double zero_point;
};

Dim row_of(const Type& type, std::int64_t axis, std::int64_t opset) {
  if (!type.shape) return {};
  const std::size_t first = resolve_axis(axis, type.shape->size());
  return opset < 13 ? product({std::from_range, *type.shape | std::views::drop(first)}) : (*type.shape)[first];
}

constexpr std::string_view overflow = "overflows in its integer Softmax, for so short a row and so small a scale";
constexpr std::string_view wrapping = "wraps a probability near 1 around to the lowest code, in its int8 Softmax";

Value enclosed_kernel(const Editor& editor, const Op& saturating, const Values& operands, const Levels& levels) {
  const Value real = editor.add(op::DequantizeLinear{}, {editor.add(saturating, operands), operands[3], operands[4]});
  return editor.add(op::QuantizeLinear{}, {levels.wrapped_from(editor, real, 127), operands[3], operands[4]});
}

Value kernel(const Editor& editor, const microsoft::QLinearSoftmax& op, const Values& operands, const Levels& levels) {
  const Value exact = editor.add(microsoft::WrappingSoftmax{.axis = op.axis, .opset = op.opset}, operands);
  const bool wraps = exact.type().element == ElementType::int8 && levels.can_wrap();
  return editor.add(op::Enclosed{},
                    {exact, wraps ? enclosed_kernel(editor, op, operands, levels) : editor.add(op, operands)});
}

std::optional<Levels> levels_of_kernel(const Site& site) {
  const std::optional<double> scale = site.survey.scalar(site.operand(3));
  const std::optional<double> zero_point = site.survey.scalar(site.operand(4));
  if (!scale || !zero_point) return {};
  return Levels(static_cast<float>(*scale), *zero_point);
}

Patch allow_for_wrapping(const Site& site) {
  const auto& op = *site.node.op.as<microsoft::QLinearSoftmax>();
  const Type& type = site.graph.type(site.result());
  const std::optional<Levels> levels = levels_of_kernel(site);
  if (!levels) {
    return site.refuse("may wrap or overflow in it, which nir follows only for a stored scale and zero point");
  }
  if (levels->can_overflow(row_of(type, op.axis, op.opset))) return site.refuse_defect(overflow);
  if (type.element != ElementType::int8 || !levels->can_wrap()) return {};
  site.warn(wrapping);
  site.findings.exceeds_rounding = true;
  return [levels](const Editor& editor) { return enclosed_kernel(editor, editor.node.op, editor.operands(), *levels); };
}

bool is_certainly_unsigned(const Survey& survey, ValueId codes) {
  if (survey.graph().type(codes).element == ElementType::uint8) return true;
  if (!becomes_unsigned(survey, codes) || survey.may_be_transposed(codes)) return false;
  const Node& dequantizer = *survey.only_reader(codes);
  const Node* reader = survey.only_reader(dequantizer.outputs.front());
  return survey.varies(codes) && survey.is_as_in_file(survey.graph().producer(codes)) &&
         survey.is_as_in_file(dequantizer) && !dequantizer.provenance.is_repeated &&
         (reader == nullptr || stays_one_reader(survey, *reader));
}

Patch allow_for_fusion(const Site& site) {
  const Survey& survey = site.survey;
  const std::optional<Quantizer> x = dequantizer_before(survey, site.operand(0));
  std::vector<Quantizer> results = quantizers_after(survey, site.result());
  std::erase_if(results, std::not_fn(&Quantizer::is_plain));
  if (!x || !x->is_plain() || results.empty()) return {};
  // Each quantizer may have a Softmax of its own in the file.
  if (results.size() > 1) {
    return site.node.provenance.is_repeated ? site.refuse("may fuse it with any of its quantizers") : Patch();
  }
  const Quantizer& y = results.front();
  const Levels levels(y.scale(), y.zero_point());
  if (levels.can_overflow(row_of(site.graph.type(site.result()), site.node.op.as<op::Softmax>()->axis, 13))) {
    return site.refuse_defect(overflow);
  }

  const bool is_unsigned_before = dequantizer_of(survey, site.operand(0)) && is_certainly_unsigned(survey, x->codes);
  const bool is_unsigned_after = survey.only_reader(site.result()) == y.node && is_certainly_unsigned(survey, y.codes);
  const bool may_wrap = y.type == ElementType::int8 && levels.can_wrap() && !is_unsigned_before && !is_unsigned_after;
  if (may_wrap && !becomes_unsigned(survey, x->codes) && !becomes_unsigned(survey, y.codes)) site.warn(wrapping);
  const double factor = levels.count * levels.step;
  if (!may_wrap && std::abs(factor - 1) <= 2 * roundoff) return {};
  site.findings.exceeds_rounding = true;
  const bool is_certain = is_unsigned_before && is_unsigned_after && survey.is_as_in_file(site.node) &&
                          !survey.may_be_transposed(site.result()) && !site.findings.has_departures;
  return [=](const Editor& editor) {
    const Value scaled = editor.add(op::Mul{}, {editor.as_written(), editor.number(factor)});
    const Value real = is_certain ? scaled : editor.between(editor.as_written(), scaled);
    return may_wrap ? levels.wrapped_from(editor, real, 128) : real;
  };
}

Patch run_kernel(const Site& site) {
  const std::optional<Levels> levels = levels_of_kernel(site);
  if (!levels) return {};
  return [levels](const Editor& editor) {
    return kernel(editor, *editor.node.op.as<microsoft::QLinearSoftmax>(), editor.operands(), *levels);
  };
}

Patch fuse(const Site& site) {
  const Node& source = site.graph.producer(site.operand(0));
  const auto* softmax = source.op.as<op::Softmax>();
  if (softmax == nullptr) return {};
  const std::optional<Quantizer> x = dequantizer_of(site.survey, source.inputs.front());
  const std::optional<Quantizer> y = quantizer_of(site.survey, site.operand(0));
  if (!x || !y || !x->is_plain() || !y->is_plain() || x->type != y->type) return {};
  return [x, y, softmax](const Editor& editor) {
    Values operands = x->operands(editor);
    operands.append_range(y->operands(editor) | std::views::drop(1));
    return kernel(editor, {.axis = softmax->axis}, operands, Levels(y->scale(), y->zero_point()));
  };
}

}  // namespace

Rules softmax_allowances() {
  static constexpr auto rules = std::to_array<Rule>({
      {&microsoft::QLinearSoftmax::schema, allow_for_wrapping},
      {&op::Softmax::schema, allow_for_fusion},
  });
  return rules;
}

Rules softmax_fusions() {
  static constexpr auto rules = std::to_array<Rule>({
      {&microsoft::QLinearSoftmax::schema, run_kernel},
      {&op::QuantizeLinear::schema, fuse},
  });
  return rules;
}

}  // namespace nir::runtime::ort
