#include "src/check/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <nir/traversal.hpp>

#include "src/check/json.hpp"

namespace nir::checking {
namespace {

// Holds every 64-bit integer exactly.
using Wide = long double;

// A complex number becomes a last axis of two parts.
Tensor as_real(const Tensor& tensor) {
  const ElementType type = tensor.element_type();
  if (type != ElementType::complex64 && type != ElementType::complex128) return tensor;
  Extents extents = tensor.extents();
  extents.push_back(2);
  return Tensor::view(type == ElementType::complex64 ? ElementType::float32 : ElementType::float64, extents,
                      tensor.bytes(), std::make_shared<Tensor>(tensor));
}

std::vector<Wide> numbers_of(const Tensor& tensor) {
  if (tensor.element_type() == ElementType::uint64) return {std::from_range, tensor.values<std::uint64_t>()};
  if (is_float(tensor.element_type())) return {std::from_range, tensor.to_reals()};
  return {std::from_range, tensor.to_integers()};
}

// With the digits that tell it from its neighbours in its own type.
std::string number_text(Wide number, ElementType type) {
  if (!is_float(type)) return fmt::format("{:.0f}", number);
  return type == ElementType::float64 ? fmt::to_string(static_cast<double>(number))
                                      : fmt::to_string(static_cast<float>(number));
}

Wide distance(Wide a, Wide b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : std::numeric_limits<Wide>::infinity();
}

double usual_relative_tolerance(ElementType type) {
  if (type == ElementType::bfloat16) return 0x1p-6;
  return is_float(type) ? 1e-3 : 0;
}

std::optional<std::string> numbers_differ(const Tensor& computed, const Tensor& expected, const Tolerance& stated) {
  const ElementType type = expected.element_type();
  Tolerance tolerance = type == ElementType::boolean ? Tolerance() : stated;
  if (is_integer(type) && stated.integer_steps) tolerance = {.relative = 0, .absolute = stated.integer_steps};
  const double relative = tolerance.relative.value_or(usual_relative_tolerance(type));
  const double absolute = tolerance.absolute.value_or(is_float(type) ? 1e-7 : 0);
  const std::vector<Wide> got = numbers_of(computed);
  const std::vector<Wide> wanted = numbers_of(expected);

  std::size_t count = 0;
  std::size_t first = 0;
  std::size_t worst = 0;
  Wide largest = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const Wide error = distance(got[i], wanted[i]);
    if (error == 0 || (std::isfinite(error) && error <= absolute + relative * std::abs(wanted[i]))) continue;
    if (count++ == 0) first = i;
    if (error > largest) worst = i;
    largest = std::max(largest, error);
  }
  if (count == 0) return std::nullopt;
  const auto index = [&](std::size_t i) { return index_text(expected.extents(), static_cast<std::int64_t>(i)); };
  return fmt::format(
      "is {} at {}, where {} is expected; {} of {} elements differ beyond rtol {} and atol {}, and the largest error "
      "is {:.3g} at {}",
      number_text(got[first], type), index(first), number_text(wanted[first], type), count, got.size(), relative,
      absolute, largest, index(worst));
}

std::optional<std::string> strings_differ(const Tensor& computed, const Tensor& expected) {
  const auto got = computed.values<std::string_view>();
  const auto [mine, theirs] = std::ranges::mismatch(got, expected.values<std::string_view>());
  if (mine == got.end()) return std::nullopt;
  return fmt::format(R"(is "{:.80}" at {}, where "{:.80}" is expected)", *mine,
                     index_text(expected.extents(), mine - got.begin()), *theirs);
}

std::optional<std::string> sequences_differ(const Data::Sequence& computed, const Data::Sequence& expected,
                                            const std::optional<Tolerance>& tolerance) {
  if (computed.size() != expected.size()) {
    return fmt::format("has {} items, where {} are expected", computed.size(), expected.size());
  }
  for (std::size_t item = 0; item < computed.size(); ++item) {
    if (const auto found = difference(computed[item], expected[item], tolerance)) {
      return fmt::format("has an item {} that {}", item, *found);
    }
  }
  return std::nullopt;
}

std::string type_text(const Data& data) { return data.is_nothing() ? "empty" : to_string(data.type()); }

}  // namespace

Tolerance parse_tolerance(std::string_view json) {
  // What is nested is of no interest, and is dropped so that its depth does not matter.
  const auto is_kept = [](int depth, Document::parse_event_t, const Document&) { return depth <= 1; };
  const Document document = Document::parse(json, is_kept, /*allow_exceptions=*/false);
  if (!document.is_object()) throw Error(Failure::unreadable, "bad-test-data", "data.json is no JSON object");
  const auto number = [&](const char* key) -> std::optional<double> {
    const auto found = document.find(key);
    if (found == document.end()) return std::nullopt;
    if (found->is_number() && found->get<double>() >= 0) return found->get<double>();
    throw Error(Failure::unreadable, "bad-test-data",
                fmt::format("the {} of data.json must be a number of at least 0, not {:.40}", key, dump(*found)));
  };
  return {.relative = number("rtol"), .absolute = number("atol"), .integer_steps = number("integer_steps")};
}

std::optional<std::string> difference(const Data& computed, const Data& expected,
                                      const std::optional<Tolerance>& tolerance) {
  if (computed.is_nothing() && expected.is_nothing()) return std::nullopt;
  if (computed.is_sequence() && expected.is_sequence()) {
    return sequences_differ(computed.sequence(), expected.sequence(), tolerance);
  }
  if (computed.is_map() && expected.is_map()) {
    if (const auto keys = difference(computed.map().keys, expected.map().keys, Tolerance())) {
      return "has a list of keys that " + *keys;
    }
    return difference(computed.map().values, expected.map().values, tolerance);
  }
  if (!computed.is_tensor() || computed.type() != expected.type()) {
    return fmt::format("is {}, where {} is expected", type_text(computed), type_text(expected));
  }
  if (!tolerance) return std::nullopt;
  if (expected.type().element == ElementType::string) return strings_differ(computed.tensor(), expected.tensor());
  return numbers_differ(as_real(computed.tensor()), as_real(expected.tensor()), *tolerance);
}

}  // namespace nir::checking
