#include "src/cli/options/shapes.hpp"

#include <charconv>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string_view>

#include <fmt/format.h>
#include <nir/problem.hpp>

#include "src/cli/console.hpp"

namespace nir::cli {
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

}  // namespace

std::vector<Option> ShapeOptions::after(std::vector<Option> options) {
  options.push_back({"--dim NAME=SIZE", &dims_, "Fix a symbolic dimension, such as N=8"});
  options.push_back({"--shape INPUT=SIZES", &shapes_, "Fix an input's shape, such as x=1,3,224,224"});
  return options;
}

ShapeChoices ShapeOptions::choices() const {
  ShapeChoices choices;
  for (const std::string& text : dims_) {
    const std::optional<Sizes> sizes = parse_sizes(text);
    if (!sizes || sizes->extents.size() != 1) {
      reject_usage(fmt::format("--dim takes a name and a size, such as N=8, not \"{}\"", text));
    }
    if (!choices.dims.emplace(sizes->name, sizes->extents.front()).second) {
      reject_usage(fmt::format("--dim gives \"{}\" twice", sizes->name));
    }
  }
  for (const std::string& text : shapes_) {
    const std::optional<Sizes> sizes = parse_sizes(text);
    if (!sizes) reject_usage(fmt::format("--shape takes an input and sizes, such as x=1,3,224,224, not \"{}\"", text));
    if (!choices.inputs.emplace(sizes->name, sizes->extents).second) {
      reject_usage(fmt::format("--shape gives \"{}\" twice", sizes->name));
    }
  }
  return choices;
}

LoadOptions ShapeOptions::load_options(bool keep_faulty) const {
  return {.shapes = choices(), .keep_faulty = keep_faulty, .map_files = true};
}

Model ShapeOptions::load_as_function(const std::string& path) const {
  Model model = nir::load_as_function(path, load_options());
  tell(model.diagnostics);
  return model;
}

std::vector<Graph> ShapeOptions::load_as_functions(const std::vector<std::string>& paths) const {
  return nir::load_as_functions(paths, load_options(), [](const Diagnostic& warning) { tell({warning}); });
}

}  // namespace nir::cli
