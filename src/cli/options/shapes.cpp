#include "src/cli/options/shapes.hpp"

#include <cstdint>

#include <nir/problem.hpp>

#include "src/cli/console.hpp"
#include "src/io/shape_choices.hpp"

namespace nir::cli {

std::vector<Option> ShapeOptions::after(std::vector<Option> options) {
  options.push_back({"--dim NAME=SIZE", &dims_, "Fix a symbolic dimension, such as N=8"});
  options.push_back({"--shape INPUT=SIZES", &shapes_, "Fix an input's shape, such as x=1,3,224,224"});
  return options;
}

ShapeChoices ShapeOptions::choices() const { return io::parse_shape_choices(dims_, shapes_); }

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
