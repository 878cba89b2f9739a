#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/vnnlib.hpp>

namespace nir {

std::vector<InputRange> box_around(std::span<const double> centre, const Number& radius,
                                   const std::optional<InputRange>& clip) {
  return box_around(centre, std::span(&radius, 1), clip);
}

std::vector<InputRange> box_around(std::span<const double> centre, std::span<const Number> radii,
                                   const std::optional<InputRange>& clip) {
  if (radii.size() != 1 && radii.size() != centre.size()) {
    throw Error(Failure::usage, "bad-region",
                fmt::format("there are {} radii, but the point has {} elements", radii.size(), centre.size()));
  }
  if (std::ranges::contains(radii, -1, &Number::sign)) {
    throw Error(Failure::usage, "bad-region", "the radius must not be negative");
  }
  std::vector<InputRange> box;
  box.reserve(centre.size());
  for (const double element : centre) {
    if (!std::isfinite(element)) {
      throw Error(Failure::usage, "bad-region", fmt::format("element {} of the point is {}", box.size(), element));
    }
    const Number& radius = radii[radii.size() == 1 ? 0 : box.size()];
    InputRange range{.lower = Number(element) - radius, .upper = Number(element) + radius};
    if (clip) range = {.lower = std::max(range.lower, clip->lower), .upper = std::min(range.upper, clip->upper)};
    if (range.lower > range.upper) {
      throw Error(Failure::usage, "bad-region",
                  fmt::format("element {} of the point is {}, further than the radius from the range it is clipped to",
                              box.size(), element));
    }
    box.push_back(std::move(range));
  }
  return box;
}

Query box_query(std::vector<InputRange> box, std::size_t output_size) {
  Query query{.inputs = {{.name = "X", .shape = {std::ssize(box)}}},
              .outputs = {{.name = "Y", .shape = {static_cast<std::int64_t>(output_size)}}}};
  query.regions.push_back({.box = std::move(box), .cases = {Case()}});
  return query;
}

Query robustness_query(std::vector<InputRange> box, std::size_t classes, std::size_t label) {
  if (classes < 2) {
    throw Error(Failure::usage, "bad-label",
                fmt::format("a top class needs at least 2 outputs, but the model has {}", classes));
  }
  if (label >= classes) {
    throw Error(Failure::usage, "bad-label",
                fmt::format("the label is {}, but the model's classes are 0 to {}", label, classes - 1));
  }
  Query query = box_query(std::move(box), classes);
  std::vector<Case>& cases = query.regions.front().cases;
  cases.clear();
  const Term own{.index = static_cast<std::uint32_t>(label), .coefficient = Number(1.0)};
  for (std::uint32_t rival = 0; rival < classes; ++rival) {
    if (rival == label) continue;
    const Term other{.index = rival, .coefficient = Number(-1.0)};
    cases.push_back({static_cast<std::uint32_t>(query.constraints.size())});
    query.constraints.push_back({.outputs = rival < label ? std::vector{other, own} : std::vector{own, other}});
  }
  return query;
}

}  // namespace nir
