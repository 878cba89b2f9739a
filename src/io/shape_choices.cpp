#include "src/io/shape_choices.hpp"

#include <charconv>
#include <optional>
#include <ranges>
#include <string_view>
#include <utility>

#include <fmt/format.h>

namespace nir::io {
namespace {

struct Sizes {
  std::string name;
  Extents extents;
};

// Reads "NAME=1,3,224". The name may itself hold "=".
std::optional<Sizes> parse_sizes(std::string_view text) {
  const std::size_t equals = text.rfind('=');
  if (equals == std::string_view::npos || equals == 0) return std::nullopt;
  Sizes sizes{.name = std::string(text.substr(0, equals))};
  for (const auto word : std::views::split(text.substr(equals + 1), ',')) {
    std::int64_t extent = 0;
    const auto [end, error] = std::from_chars(word.begin(), word.end(), extent);
    if (error != std::errc() || end != word.end() || extent < 0) return std::nullopt;
    sizes.extents.push_back(extent);
  }
  return sizes;
}

[[noreturn]] void reject_usage(std::string message) { throw Error(Failure::usage, "usage", std::move(message)); }

}  // namespace

ShapeChoices parse_shape_choices(std::span<const std::string> dims, std::span<const std::string> shapes) {
  ShapeChoices choices;
  for (const std::string& text : dims) {
    const std::optional<Sizes> sizes = parse_sizes(text);
    if (!sizes || sizes->extents.size() != 1) {
      reject_usage(fmt::format("--dim takes a name and a size, such as N=8, not \"{}\"", text));
    }
    if (!choices.dims.emplace(sizes->name, sizes->extents.front()).second) {
      reject_usage(fmt::format("--dim gives \"{}\" twice", sizes->name));
    }
  }
  for (const std::string& text : shapes) {
    const std::optional<Sizes> sizes = parse_sizes(text);
    if (!sizes) reject_usage(fmt::format("--shape takes an input and sizes, such as x=1,3,224,224, not \"{}\"", text));
    if (!choices.inputs.emplace(sizes->name, sizes->extents).second) {
      reject_usage(fmt::format("--shape gives \"{}\" twice", sizes->name));
    }
  }
  return choices;
}

}  // namespace nir::io
