// What may become of the other operators that stand between quantizers.
#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include <nir/ops.hpp>

#include "src/runtime/onnxruntime/quantizer.hpp"
#include "src/runtime/onnxruntime/rules.hpp"

namespace nir::runtime::ort {
namespace {

// In steps, what a few roundings make of a number as large as a code.
constexpr double rounding_of_codes = 12 * roundoff * 256;

std::optional<Quantizer> bytes_before(const Site& site, std::size_t position) {
  std::optional<Quantizer> found = dequantizer_before(site.survey, site.operand(position));
  return found && found->is_plain() ? found : std::nullopt;
}

// The largest among the quantizers after the node, or 0.
double step_after(const Site& site) {
  double step = 0;
  for (const Quantizer& quantizer : quantizers_after(site.survey, site.result())) {
    step = std::max<double>(step, quantizer.scale());
  }
  return step;
}

// At a single input the node would count as exact, being one float operation.
Patch rounded_within(double radius) {
  return [radius](const Editor& editor) { return editor.noisy(editor.as_written(), editor.number(radius)); };
}

Patch allow_for_sum(const Site& site) {
  const std::optional<Quantizer> a = bytes_before(site, 0);
  const std::optional<Quantizer> b = bytes_before(site, 1);
  if (!a || !b || step_after(site) == 0) return {};
  // Lowering allows for a sum of codes only where it sees their scales.
  site.findings.exceeds_rounding |=
      !dequantizer_of(site.survey, site.operand(0)) || !dequantizer_of(site.survey, site.operand(1));
  return rounded_within(rounding_of_codes * (std::abs(a->scale()) + std::abs(b->scale())));
}

Patch allow_for_product(const Site& site) {
  if (!bytes_before(site, 0) || !bytes_before(site, 1) || step_after(site) == 0) return {};
  return rounded_within(rounding_of_codes * step_after(site));
}

// A constant branch gets a dequantizer, whose scale is rounded.
Patch allow_for_choice(const Site& site) {
  const auto is_coded = [&](std::size_t side) { return site.survey.dequantizer_before(site.operand(side)) != nullptr; };
  if (is_coded(1) == is_coded(2) || step_after(site) == 0) return {};
  const std::size_t side = is_coded(1) ? 2 : 1;
  const std::optional<double> number = site.survey.scalar(site.operand(side));
  if (!number || *number == 0 || !std::isfinite(*number)) return {};
  site.findings.is_guess = true;
  return rounded_within(
      rounding_of_codes * step_after(site) *
      (bit_width(site.graph.type(site.survey.dequantizer_before(site.operand(3 - side))->inputs.front()).element) > 8
           ? 256
           : 1));
}

// (1 / x) * y is computed as y / x, with one rounding less.
Patch allow_for_quotient(const Site& site) {
  const auto is_reciprocal = [&](ValueId operand) {
    const Node& source = site.source(operand);
    return source.op.is<op::Div>() && site.survey.scalar(source.inputs.front()) == 1;
  };
  if (site.graph.type(site.result()).element != ElementType::float32 ||
      std::ranges::none_of(site.node.inputs, is_reciprocal)) {
    return {};
  }
  site.findings.is_guess = true;
  return [](const Editor& editor) {
    const Value product = editor.as_written();
    return editor.noisy(product, editor.add(op::Mul{}, {product, editor.number(4 * roundoff)}));
  };
}

}  // namespace

Rules elementwise_allowances() {
  static constexpr auto rules = std::to_array<Rule>({
      {&op::Add::schema, allow_for_sum},
      {&op::Mul::schema, allow_for_product},
      {&op::Mul::schema, allow_for_quotient},
      {&op::Where::schema, allow_for_choice},
  });
  return rules;
}

}  // namespace nir::runtime::ort
