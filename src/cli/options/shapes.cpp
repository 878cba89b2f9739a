#include "src/cli/options/shapes.hpp"

#include <algorithm>
#include <cstdint>

#include <nir/problem.hpp>

#include "src/cli/console.hpp"
#include "src/io/shape_choices.hpp"

namespace nir::cli {
namespace {

ShapeChoices those_that_fit(const ShapeChoices& all, const Graph& graph) {
  ShapeChoices fitting;
  for (const ValueId input : graph.inputs()) {
    const Type& type = graph.type(input);
    const auto shape = all.inputs.find(graph.name(input));
    if (shape != all.inputs.end() && !contradicts(type, Type::tensor(type.element, to_dims(shape->second)))) {
      fitting.inputs.insert(*shape);
    }
    for (const Dim& dim : type.shape.value_or(Dims())) {
      const auto size = all.dims.find(std::string(dim.symbol_name().value_or("")));
      if (size != all.dims.end()) fitting.dims.insert(*size);
    }
  }
  return fitting;
}

}  // namespace

std::vector<Option> ShapeOptions::after(std::vector<Option> options) {
  options.push_back({"--dim NAME=SIZE", &dims_, "Fix a symbolic dimension, such as N=8"});
  options.push_back({"--shape INPUT=SIZES", &shapes_, "Fix an input's shape, such as x=1,3,224,224"});
  return options;
}

Option ShapeOptions::signature_option() {
  return {"--signature NAME", &signature_, "Read this function of a TFLite file, in place of the default one"};
}

ShapeChoices ShapeOptions::choices() const { return io::parse_shape_choices(dims_, shapes_); }

LoadOptions ShapeOptions::load_options(bool keep_faulty) const {
  return {.shapes = choices(), .keep_faulty = keep_faulty, .map_files = true, .signature = signature_};
}

Model ShapeOptions::load_as_function(const std::string& path) const {
  Model model = nir::load_as_function(path, load_options());
  tell(model.diagnostics);
  return model;
}

std::array<Model, 2> ShapeOptions::load_pair(const std::string& first, const std::string& second) const {
  const auto open = [](const std::string& path) {
    Model model = nir::load_as_function(path, {.map_files = true});
    tell(model.diagnostics);
    return model;
  };
  std::array models{open(first), open(second)};
  const ShapeChoices all = choices();
  ShapeChoices own = those_that_fit(all, models[0].graph);
  const ShapeChoices other = those_that_fit(all, models[1].graph);
  for (const auto& size : all.dims) {
    if (!other.dims.contains(size.first)) own.dims.insert(size);
  }
  for (const auto& shape : all.inputs) {
    if (!other.inputs.contains(shape.first)) own.inputs.insert(shape);
  }
  if (!own.empty()) models[0].graph = fix_shapes(models[0].graph, own);
  if (!other.empty()) models[1].graph = fix_shapes(models[1].graph, other);
  return models;
}

std::vector<Graph> ShapeOptions::load_as_functions(const std::vector<std::string>& paths) const {
  return nir::load_as_functions(paths, load_options(), [](const Diagnostic& warning) { tell({warning}); });
}

}  // namespace nir::cli
