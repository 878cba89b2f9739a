#include "src/verify/tasks/robustness/units.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <nir/vnnlib.hpp>

#include "src/verify/bounds/grid.hpp"
#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

[[noreturn]] void refuse(std::string message) { throw Error(Failure::usage, "bad-region", std::move(message)); }

bool is_whole(double value) { return value == std::floor(value); }

/// More than a quantizer's division in float32 can move a quotient, so that both codes count at a tie.
double slack_at(double quotient) { return 0x1p-22 * std::min(std::abs(quotient), 0x1p20); }

}  // namespace

Units::Units(const Graph& graph, const CodeScales& scales, bool real) : real_(real) {
  std::size_t first = 0;
  for (const ValueId value : graph.inputs()) {
    const Type& type = graph.type(value);
    const std::optional<std::int64_t> size = type.size().number();
    if (!size) {
      throw Error(Failure::usage, "symbolic-input",
                  fmt::format(R"(a region needs fixed shapes, but "{}" is {})", graph.name(value), to_string(type)));
    }
    Input input{
        .name = graph.name(value), .type = type.element, .first = first, .size = static_cast<std::size_t>(*size)};
    if (is_integer(input.type)) {
      const double count = std::ldexp(1.0, bit_width(input.type));
      input.lowest = is_unsigned(input.type) ? 0 : -count / 2;
      input.highest = input.lowest + count - 1;
      const auto found = scales.find(input.name);
      if (found != scales.end() && std::isnormal(found->second.scale) && found->second.scale > 0) {
        input.scale = found->second;
      }
    } else {
      input.highest = Grid(input.type).highest();
      input.lowest = Grid(input.type).lowest();
    }
    first += input.size;
    inputs_.push_back(std::move(input));
  }
}

std::optional<double> Units::step(Norm norm) const {
  if (norm != Norm::infinity) return norm == Norm::l0 ? std::optional(1.0) : std::nullopt;
  const auto is_alike = [&](const Input& input) {
    return is_integer(input.type) && step_of(input) == step_of(inputs_.front());
  };
  return !inputs_.empty() && std::ranges::all_of(inputs_, is_alike) ? std::optional(step_of(inputs_.front()))
                                                                    : std::nullopt;
}

double Units::most_steps() const {
  double most = 0;
  for (const Input& input : inputs_) most = std::max(most, input.highest - input.lowest);
  return most;
}

void Units::check_radius(const Number& radius) const {
  if (radius.sign() < 0) refuse("the radius must not be negative");
  const auto counts_integers = [&](const Input& input) { return is_integer(input.type) && !is_real(input); };
  if (radius.sign() == 0 || radius >= Number(1.0) || inputs_.empty() ||
      !std::ranges::all_of(inputs_, counts_integers)) {
    return;
  }
  const Input& input = inputs_.front();
  const double given = radius.rounded_down();
  if (!input.scale) {
    refuse(fmt::format(R"(a radius of {:.6g} reaches no other value of "{}", which is {} and has no scale; give a )"
                       "radius of 1 or more, or 0 for the point alone",
                       given, input.name, to_string(input.type)));
  }
  refuse(fmt::format(R"(a radius of {:.6g} reaches no other code of "{}", since the radius of an integer point counts )"
                     "codes. In real units, where a code is {:.6g}, it would be a radius of {:.3g} in codes. Give the "
                     "radius in codes, or the point as floats",
                     given, input.name, input.scale->scale, given / input.scale->scale));
}

// Data may stray past the calibrated range, and then saturates. Codes or pixels that were saved as floats must not.
void Units::quantize(const Input& input, std::span<double> elements) {
  const auto saturates = [&](double element) {
    return input.steps(element) < input.lowest - 1.5 || input.steps(element) > input.highest + 1.5;
  };
  const auto saturated = static_cast<std::size_t>(std::ranges::count_if(elements, saturates));
  if (2 * saturated > elements.size() || (saturated > 0 && std::ranges::all_of(elements, is_whole))) {
    const auto [least, greatest] = std::ranges::minmax(elements);
    refuse(fmt::format(R"(a float point is in real units, in which "{}" holds {:.6g} to {:.6g}, but the point's )"
                       "elements are from {:.6g} to {:.6g}; if they are codes, give them as {}",
                       input.name, input.real(input.lowest), input.real(input.highest), least, greatest,
                       to_string(input.type)));
  }
  for (double& element : elements) {
    const float code = std::round(static_cast<float>(element) / input.scale->scale);
    element = std::clamp(code + static_cast<double>(input.scale->zero_point), input.lowest, input.highest);
  }
}

std::vector<double> Units::encode(std::span<const double> point) const {
  std::vector<double> encoded(std::from_range, point);
  for (const Input& input : inputs_) {
    const std::span<double> elements = std::span(encoded).subspan(input.first, input.size);
    for (const auto [index, element] : std::views::enumerate(elements)) {
      const std::size_t place = input.first + static_cast<std::size_t>(index);
      if (!std::isfinite(element)) refuse(fmt::format("element {} of the point is {}", place, element));
      if (is_real(input)) continue;
      const bool is_fraction = is_integer(input.type) && !is_whole(element);
      if (!is_fraction && element >= input.lowest && element <= input.highest) continue;
      refuse(fmt::format(R"(element {} of the point is {:.9g}, but "{}" is {}{})", place, element, input.name,
                         to_string(input.type), is_fraction ? ", and no scale is known for it" : ""));
    }
    if (is_real(input)) quantize(input, elements);
  }
  return encoded;
}

void Units::keep_to_type(const Input& input, std::span<InputRange> ranges) {
  for (const auto& [index, range] : std::views::enumerate(ranges)) {
    double lower = std::max(range.lower.rounded_down(), input.lowest);
    double upper = std::min(range.upper.rounded_up(), input.highest);
    if (!is_float(input.type)) {
      const auto above = [](const Number& end, bool strict) {
        return strict ? std::floor(end.rounded_down()) + 1 : std::ceil(end.rounded_up());
      };
      lower = std::max(above(range.lower, range.lower_strict), input.lowest) + 0.0;
      upper = std::min(-above(-range.upper, range.upper_strict), input.highest) + 0.0;
    }
    if (lower > upper) {
      refuse(fmt::format(R"(the region holds no input: element {} of "{}" has no value of its type, {}, from {:.9g} )"
                         "to {:.9g}",
                         index, input.name, to_string(input.type), range.lower.rounded_down(),
                         range.upper.rounded_up()));
    }
    // From 2^53 on, doubles skip integers.
    if (!is_float(input.type) && std::max(-lower, upper) < 0x1p53) range = {Number(lower), Number(upper)};
  }
}

// Coming back into the range would use up the radius, and could leave the region empty.
void Units::require_within(std::span<const double> point, const InputRange& clip) const {
  for (const Input& input : inputs_) {
    const Grid grid(is_real(input) ? ElementType::float32 : input.type);
    const std::optional<Grid::Run> inside = grid.inside(clip);
    for (std::size_t i = input.first; i < input.first + input.size; ++i) {
      if (inside && inside->first <= grid.nearest(point[i]) && grid.nearest(point[i]) <= inside->last) continue;
      throw Error(Failure::usage, "bad-region",
                  fmt::format("element {} of the point is {}, outside the range it is clipped to", i, point[i]));
    }
  }
}

std::vector<InputRange> Units::box_around(std::span<const double> point, std::span<const Number> radii,
                                          const std::optional<InputRange>& clip, Norm norm) const {
  const std::vector<double> centre = encode(point);
  std::vector<InputRange> box = nir::box_around(point, radii, clip);
  if (norm == Norm::l0) {
    if (!clip) {
      throw Error(Failure::usage, "bad-region",
                  "norm 0 needs a range to clip to: the values that a changed element may take");
    }
    box.assign(box.size(), *clip);
  }
  if (norm != Norm::infinity && clip) require_within(point, *clip);
  for (const Input& input : inputs_) {
    const std::span<InputRange> ranges = std::span(box).subspan(input.first, input.size);
    if (!is_real(input)) {
      keep_to_type(input, ranges);
      continue;
    }
    const auto code = [&](double steps) { return Number(std::clamp(steps, input.lowest, input.highest)); };
    for (const auto& [range, own] : std::views::zip(ranges, std::span(centre).subspan(input.first))) {
      const double lower = range.lower.rounded_down();
      const double upper = range.upper.rounded_up();
      range = radii[radii.size() == 1 ? 0 : &range - box.data()].sign() == 0
                  ? InputRange{Number(own), Number(own)}
                  : InputRange{code(std::ceil(input.steps(lower) - 0.5 - slack_at(lower / input.scale->scale))),
                               code(std::floor(input.steps(upper) + 0.5 + slack_at(upper / input.scale->scale)))};
    }
  }
  return box;
}

std::optional<Ball> Units::ball_around(std::span<const double> point, std::span<const Number> radii, Norm norm) const {
  if (norm == Norm::infinity) return std::nullopt;
  std::vector<double> centre = encode(point);
  for (const Input& input : inputs_) {
    if (is_real(input) && norm != Norm::l0) {
      throw Error(
          Failure::usage, "bad-region",
          fmt::format(R"(a ball around the quantized input "{}" needs a point and a radius in its codes)", input.name));
    }
    // An element that the model cannot hold would count as changed.
    if (norm != Norm::l0) continue;
    for (double& element : std::span(centre).subspan(input.first, input.size)) {
      element = Grid(input.type).nearest(element);
    }
  }
  return nir::ball_around(centre, radii, norm);
}

std::vector<InputRange> Units::own_box(std::vector<InputRange> box) const {
  for (const Input& input : inputs_) {
    const std::span<InputRange> ranges = std::span(box).subspan(input.first, input.size);
    for (const InputRange& range : ranges) {
      const double lower = range.lower.rounded_down();
      const double upper = range.upper.rounded_up();
      if (!input.scale || (is_whole(lower) && is_whole(upper))) continue;
      const auto code = [&](double real) {
        return std::clamp(std::round(input.steps(real)), input.lowest, input.highest) + 0.0;
      };
      refuse(fmt::format(R"(a range of "{}" counts its codes, so its ends must be whole, but they are {:.6g} and )"
                         "{:.6g}. In real units, those would be the codes {} and {}",
                         input.name, lower, upper, code(lower), code(upper)));
    }
    keep_to_type(input, ranges);
  }
  return box;
}

double Units::summed_distance(std::span<const double> from, std::span<const double> to, Norm norm) const {
  double sum = 0;
  for (const Input& input : inputs_) {
    for (const auto [a, b] : std::views::zip(from.subspan(input.first, input.size), to.subspan(input.first))) {
      if (norm == Norm::l0) {
        sum += Grid(input.type).nearest(a) != b ? 1 : 0;
      } else {
        sum += std::pow(std::abs(a - b), norm == Norm::l2 ? 2 : 1);
      }
    }
  }
  if (norm == Norm::l0) return sum;
  return (norm == Norm::l2 ? std::sqrt(sum) : sum) * (1 + sum_error(from.size()));
}

double Units::distance(std::span<const double> from, std::span<const double> to, Norm norm) const {
  if (norm != Norm::infinity) return summed_distance(from, to, norm);
  Number farthest;
  for (const Input& input : inputs_) {
    Number own;
    for (const auto [a, b] : std::views::zip(from.subspan(input.first, input.size), to.subspan(input.first))) {
      if (std::abs(a - b) < own.rounded_down()) continue;
      own = std::max(own, a < b ? Number(b) - Number(a) : Number(a) - Number(b));
    }
    farthest = std::max(farthest, own * Number(step_of(input)));
  }
  return farthest.rounded_up();
}

}  // namespace nir::verifier
