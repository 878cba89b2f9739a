#include "src/verify/lower/codes.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <nir/builder.hpp>

#include "src/verify/lower/rules.hpp"

namespace nir::lowering {
namespace {

/// A row of an affine layer that reads one element, and has exact weights and no noise.
struct Multiple {
  Element source;
  double weight = 0;
  double bias = 0;
  layer::Affine::Rounding rounding;
};

std::optional<Multiple> as_multiple(const Network& network, const Element& element) {
  const auto* affine = std::get_if<layer::Affine>(&network[element.layer].operation);
  if (affine == nullptr || affine->terms.size() != 1 || affine->relative_error != 0 || !affine->noise.empty()) {
    return {};
  }
  const auto* map = std::get_if<SparseMap>(&affine->terms.front().map);
  if (map == nullptr || map->row_starts[element.index + 1] != map->row_starts[element.index] + 1) return {};
  const SparseMap::Entry& entry = map->entries[map->row_starts[element.index]];
  return Multiple{.source = {.layer = static_cast<std::uint32_t>(affine->terms.front().source),
                             .index = static_cast<std::uint32_t>(entry.column)},
                  .weight = entry.weight,
                  .bias = affine->bias.empty() ? 0 : affine->bias[element.index],
                  .rounding = affine->rounding};
}

/// If a code is a quantizer's result plus this zero point, that result. Adding the zero point and taking it off again
/// would make every later sum look larger than it is, and so its rounding.
std::optional<Element> before_zero_point(const Network& network, const Element& code, double zero_point) {
  if (zero_point == 0) return code;
  if (code.is_constant()) return Element{.constant = code.constant - Real{.value = zero_point}};
  const std::optional<Multiple> row = as_multiple(network, code);
  const bool fits = row && row->weight == 1 && row->bias == zero_point && row->rounding == layer::Affine::Rounding{};
  return fits ? std::optional(row->source) : std::nullopt;
}

/// If a value is `scale` times a quantizer's result that is within these limits, that result.
std::optional<Element> before_scale(const Network& network, const Element& value, double scale, double lowest,
                                    double highest) {
  if (value.is_constant()) return value.constant.value == 0 ? std::optional(value) : std::nullopt;
  const std::optional<Multiple> row = as_multiple(network, value);
  if (!row || row->weight != scale || row->bias != 0) return {};
  const auto* quantizer = std::get_if<layer::Activation>(&network[row->source.layer].operation);
  if (quantizer == nullptr || quantizer->curve != Curve::quantize) return {};
  const std::span limits = std::span(quantizer->parameters).subspan(2UZ * row->source.index, 2);
  // Multiplying and dividing in float32 must move it by less than half a step.
  const double drift = (row->rounding.relative + (4 * float32_roundoff)) * std::max(-lowest, highest);
  return lowest <= limits[0] && limits[1] <= highest && drift < 0.25 ? std::optional(row->source) : std::nullopt;
}

Elements shifted(Assembler& assembler, const Elements& elements, std::span<const double> shifts, double sign) {
  Sums sums(assembler, elements.size());
  sums.add_each(elements);
  for (std::size_t i = 0; i < elements.size(); ++i) sums.add(i, {.constant = {.value = sign * shifts[i]}});
  return std::move(sums).finish();
}

double code_count(const Step& step) { return std::ldexp(1.0, bit_width(step.result_type())); }

double lowest_code(const Step& step) { return is_unsigned(step.result_type()) ? 0 : -code_count(step) / 2; }

}  // namespace

Operand apply(const Step& step, const Op& op, std::vector<Operand> operands) {
  const Rule* rule = find_rule(op.schema());
  if (!op.moves(0) && rule == nullptr) {
    throw Error(Failure::unsupported, "not-verifiable", fmt::format("the verifier has no rule for this {}", op.name()));
  }
  Builder builder;
  Values inputs;
  std::vector<Lowered> values;
  for (Operand& operand : operands) {
    inputs.push_back(builder.input(fmt::format("operand {}", inputs.size()),
                                   Type::tensor(ElementType::float64, to_dims(operand.extents))));
    values.resize(inputs.back().id.index + 1);
    values.back() = std::move(operand.value);
  }
  const ValueId result = builder.add(op, inputs).id;
  const Step inner(builder.graph(), builder.graph().producer(result), values, step.assembler());
  step.assembler().spend(inner.result_size());
  return {.value = op.moves(0) ? lower_movement(inner).front() : rule->lower(inner), .extents = inner.result_extents()};
}

std::vector<double> spread_parameter(const Step& step, std::size_t parameter, const Extents& extents,
                                     std::size_t inner_rank) {
  const std::vector<double> values = step.has(parameter) ? step.setting(parameter).to_reals() : std::vector{0.0};
  std::vector<double> spread;
  if (values.size() == 1) {
    spread.assign(size_of(extents), values.front());
    return spread;
  }
  Extents from = step.extents(parameter);
  if (from.size() == 1) from.resize(inner_rank + 1, 1);
  for (const std::size_t position : broadcast_positions(from, extents)) spread.push_back(values.at(position));
  return spread;
}

float scale_at(const Step& step, std::size_t parameter) {
  const std::vector<double> scales = step.setting(parameter).to_reals();
  for (const double scale : scales) {
    if (scale >= 0x1p-60 && scale <= 0x1p30) continue;
    throw Error(Failure::unsupported, "not-verifiable",
                fmt::format("the scale of a computed tensor must be from 2^-60 to 2^30, but is {}", scale));
  }
  return static_cast<float>(scales.at(0));
}

Operand centred(const Step& step, std::size_t operand, std::size_t zero_point, std::size_t inner_rank) {
  const Extents extents = step.extents(operand);
  const std::vector<double> zero_points = spread_parameter(step, zero_point, extents, inner_rank);
  if (const Constant* constant = step.constant(operand)) {
    std::vector<double> values = constant->tensor.to_reals();
    for (auto [value, zero] : std::views::zip(values, zero_points)) value -= zero;
    return {.value = Constant{.tensor = Tensor::of(extents, values)}, .extents = extents};
  }
  const Elements codes = step.elements(operand);
  Elements elements;
  for (const auto& [code, zero] : std::views::zip(codes, zero_points)) {
    const std::optional<Element> element = before_zero_point(step.assembler().network(), code, zero);
    if (!element) return {.value = shifted(step.assembler(), codes, zero_points, -1), .extents = extents};
    elements.push_back(*element);
  }
  return {.value = std::move(elements), .extents = extents};
}

Sums scaled(const Step& step, const Operand& operand, std::span<const Real> factors) {
  const Elements elements = elements_of(operand.value, step.assembler());
  Sums sums(step.assembler(), elements.size());
  for (std::size_t i = 0; i < elements.size(); ++i) sums.add(i, elements[i], factors[i % factors.size()]);
  return sums;
}

Elements to_codes(const Step& step, Sums steps, std::span<const double> zero_points, std::span<const double> errors) {
  Assembler& assembler = step.assembler();
  const LayerId unrounded = std::move(steps).finish_layer();
  const double lowest = lowest_code(step);
  std::vector<double> noise;
  std::vector<double> limits;
  for (const double zero : zero_points) {
    noise.push_back(errors[noise.size() % errors.size()]);
    limits.push_back(lowest - zero);
    limits.push_back(lowest + code_count(step) - 1 - zero);
  }
  assembler.network().add_noise(unrounded, noise);
  const Elements rounded = assembler.activate(assembler.elements_of(unrounded), Curve::quantize, std::move(limits));
  return shifted(assembler, rounded, zero_points, 1);
}

std::optional<Elements> codes_again(const Step& step, std::span<const Real> scales,
                                    std::span<const double> zero_points) {
  Elements steps;
  for (const auto& [value, scale, zero] : std::views::zip(step.elements(0), scales, zero_points)) {
    const double lowest = lowest_code(step) - zero;
    const std::optional<Element> found =
        before_scale(step.assembler().network(), value, scale.value, lowest, lowest + code_count(step) - 1);
    if (!found) return {};
    steps.push_back(*found);
  }
  return shifted(step.assembler(), steps, zero_points, 1);
}

// A value beyond the range errs by more, but saturates all the same.
Elements to_codes_in_float32(const Step& step, Sums steps, std::span<const double> zero_points, double error) {
  constexpr double roundings = 5;
  return to_codes(step, std::move(steps), zero_points, {{error + (roundings * float32_roundoff * code_count(step))}});
}

}  // namespace nir::lowering
