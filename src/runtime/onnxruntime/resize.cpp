// The kernels that interpolate bytes truncate the result. That for images with their channels last, into which
// quantized convolutions are turned, also keeps only 10 bits of each weight.
#include "src/runtime/onnxruntime/resize.hpp"

#include <algorithm>
#include <array>

#include <nir/ops.hpp>

#include "nir/splice.hpp"
#include "src/runtime/onnxruntime/quantizer.hpp"
#include "src/runtime/onnxruntime/rules.hpp"

namespace nir::runtime::ort {
namespace {

// What rounds to any code that the kernels may give for this real value. Each of their two losses is up to half a
// code more than rounding's, and is towards the code 0.
Value truncated(const Editor& editor, Value real, ElementType type, double step, double zero_point) {
  const Value loss = editor.number(1.01 * step);
  const Value lowest = editor.add(op::Sub{}, {real, loss});
  if (is_unsigned(type)) return editor.between(lowest, real);
  const Value below_zero = editor.add(op::Sub{}, {editor.number(-zero_point * step), real});
  const Value gain = editor.add(op::Clip{}, {below_zero, editor.number(0), loss});
  return editor.between(lowest, editor.add(op::Add{}, {real, gain}));
}

bool is_plain_linear(const op::Resize& resize) { return resize.mode == op::Interpolation::linear && !resize.antialias; }

Patch truncate_integers(const Site& site) {
  const auto& resize = *site.node.op.as<op::Resize>();
  const ElementType type = site.graph.type(site.result()).element;
  if (!is_integer(type) || resize.mode == op::Interpolation::nearest) return {};
  if (bit_width(type) != 8 || !is_plain_linear(resize)) {
    return site.refuse("truncates interpolated integers, which nir follows only for linear interpolation of bytes");
  }
  site.findings.is_guess = true;
  return [](const Editor& editor) { return resized_codes(editor, editor.node, editor.operands().front()); };
}

Patch allow_for_truncation(const Site& site) {
  const auto& resize = *site.node.op.as<op::Resize>();
  const std::optional<Quantizer> x = dequantizer_before(site.survey, site.operand(0));
  const auto keeps_codes = [&](const Quantizer& y) { return x->equals(y); };
  if (!x || !x->is_plain() || resize.mode == op::Interpolation::nearest) return {};
  if (std::ranges::none_of(quantizers_after(site.survey, site.result()), keeps_codes)) return {};
  if (!is_plain_linear(resize)) {
    return site.refuse("may run it on the codes, which nir follows only for linear interpolation");
  }
  site.findings.exceeds_rounding = true;
  site.findings.is_guess = true;
  return [x](const Editor& editor) {
    return truncated(editor, editor.as_written(), x->type, x->scale(), x->zero_point());
  };
}

}  // namespace

Value resized_codes(const Editor& editor, const Node& resize, Value codes) {
  const ElementType type = codes.type().element;
  Values operands = copies_of(resize.inputs, editor.copies);
  const Values unit{editor.number(1), editor.constant(Tensor::zeros(type, {}))};
  operands.front() = editor.add(op::DequantizeLinear{}, {codes, unit[0], unit[1]});
  const Value real = editor.add(resize.op, operands);
  const Value enclosure = editor.add(op::QuantizeLinear{}, {truncated(editor, real, type, 1, 0), unit[0], unit[1]});
  return editor.add(op::Enclosed{}, {editor.add(op::Cast{.to = type}, {real}), enclosure});
}

Rules integer_resizes() {
  static constexpr auto rules = std::to_array<Rule>({{&op::Resize::schema, truncate_integers}});
  return rules;
}

Rules resize_allowances() {
  static constexpr auto rules = std::to_array<Rule>({{&op::Resize::schema, allow_for_truncation}});
  return rules;
}

}  // namespace nir::runtime::ort
