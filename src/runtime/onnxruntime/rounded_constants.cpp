// Fusions that put a number of their own in place of a constant that is near it.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include <nir/ops.hpp>

#include "src/runtime/onnxruntime/rules.hpp"

namespace nir::runtime::ort {
namespace {

// Twice what the optimizer accepts, since it also knows the root of 2 to five places.
constexpr double tolerance = 2e-5;

std::vector<double> constants_of_gelu(const Node& node) {
  if (node.op.is<op::Div>()) return {std::numbers::sqrt2};
  if (node.op.is<op::Mul>()) return {0.5, 0.044715, std::sqrt(2 / std::numbers::pi)};
  if (node.op.is<op::Pow>()) return {3};
  return {1};
}

bool is_next_to_product(const Site& site, ValueId operand) {
  const auto is_product = [](const Node* node) { return node->op.is<op::MatMul>(); };
  return is_product(&site.source(operand)) || std::ranges::any_of(site.survey.readers_after(site.result()), is_product);
}

// What may stand in for the number, which is applied to `operand`.
std::optional<double> replacement_for(const Site& site, double number, ValueId operand) {
  if (site.graph.type(operand).element == ElementType::float64) {
    const double narrowed = Tensor::scalar(number).as(ElementType::float32).to_reals().front();
    if (narrowed == number) return {};
    const bool scales = is_any_of<op::Mul, op::Div>(site.node) && is_next_to_product(site, operand);
    return scales || site.survey.handed_on(site.node) ? std::optional(narrowed) : std::nullopt;
  }
  const auto is_near = [&](double exact) {
    const double distance = std::abs(number - exact);
    return distance > 4 * roundoff * exact && distance <= tolerance * exact;
  };
  for (const double exact : constants_of_gelu(site.node)) {
    if (is_near(exact) && site.survey.has_any_of<op::Erf, op::Tanh>()) return exact;
  }
  // Attention divides by the root of a head's size.
  const double root = std::sqrt(std::round(number * number));
  const bool may_attend = site.node.op.is<op::Div>() && is_near(root) && site.survey.has_any_of<op::Softmax>();
  return may_attend && is_next_to_product(site, operand) ? std::optional(root) : std::nullopt;
}

Patch allow_for_replacement(const Site& site) {
  const ElementType type = site.graph.type(site.result()).element;
  if (type != ElementType::float32 && type != ElementType::float64) return {};
  for (const std::size_t side : {1UZ, 0UZ}) {
    const std::optional<double> number = site.survey.scalar(site.operand(side));
    if (!number || site.survey.constant(site.operand(1 - side)) != nullptr) continue;
    const std::optional<double> other = replacement_for(site, *number, site.operand(1 - side));
    if (!other) continue;
    site.findings.exceeds_rounding = true;
    site.findings.is_guess = true;
    // A float64 factor is narrowed after it has been inverted, so it may move either way.
    const double radius = type == ElementType::float64
                              ? std::max(std::abs(*other - *number), 2 * roundoff * std::abs(*number))
                              : std::abs(*other - *number);
    return [side, radius, type, number](const Editor& editor) {
      const auto as_constant = [&](double value) { return editor.constant(Tensor::scalar(value).as(type)); };
      Values operands = editor.operands();
      if (editor.node.op.is<op::Pow>()) {
        operands[side] = editor.constant(Tensor::scalar(std::round(*number)).as(operands[side].type().element));
        return editor.between(editor.as_written(), editor.add(editor.node.op, operands));
      }
      const Value written = editor.as_written();
      if (is_any_of<op::Add, op::Sub>(editor.node)) return editor.noisy(written, as_constant(radius));
      return editor.noisy(written, editor.add(op::Mul{}, {written, as_constant(radius / std::abs(*number) * 1.001)}));
    };
  }
  return {};
}

}  // namespace

Rules rounded_constants() {
  static constexpr auto rules = std::to_array<Rule>({
      {&op::Add::schema, allow_for_replacement},
      {&op::Sub::schema, allow_for_replacement},
      {&op::Mul::schema, allow_for_replacement},
      {&op::Div::schema, allow_for_replacement},
      {&op::Pow::schema, allow_for_replacement},
  });
  return rules;
}

}  // namespace nir::runtime::ort
