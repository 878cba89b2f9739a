#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <nir/activations.hpp>
#include <nir/linear_bounds.hpp>

#include "python/bindings/bindings.hpp"
#include "python/bindings/control.hpp"
#include "python/bindings/questions.hpp"

namespace nir::python {
namespace {

/// The lower and the upper ends.
using Ends = std::pair<Flat<double>, Flat<double>>;
using Split = std::tuple<std::uint32_t, std::uint32_t, double, double>;

struct Bounder {
  LinearBounder bounder;
  Network network;
};

Box box_of(const Ends& ends) {
  return {.lower = {std::from_range, span_of(ends.first)}, .upper = {std::from_range, span_of(ends.second)}};
}

nb::object ends_of(const Box& box) { return nb::make_tuple(array_of<double>(box.lower), array_of<double>(box.upper)); }

nb::list ends_of_each(const std::vector<Box>& boxes) {
  nb::list list;
  for (const Box& box : boxes) list.append(ends_of(box));
  return list;
}

Record describe_relaxation(const layer::Activation& activation, const Ends& z) {
  const LinearRelaxation relaxation = relax(activation, box_of(z));
  const auto describe = [](const LinearRelaxation::Lines& lines) {
    return nb::make_tuple(array_of<double>(lines.slopes), array_of<double>(lines.intercepts));
  };
  Record record;
  record["below"] = describe(relaxation.below);
  record["above"] = describe(relaxation.above);
  record["values"] = ends_of(relaxation.values);
  return record;
}

std::optional<Record> linear_bounds(const Bounder& of, const Ends& inputs, const std::vector<Row>& rows,
                                    const std::vector<Split>& splits, unsigned threads, const Control& control) {
  std::optional<LinearBounds> bounds;
  {
    const nb::gil_scoped_release released;
    std::vector<Constraint> objectives;
    for (const Row& row : rows) {
      objectives.push_back(constraint_of(row, of.network.input_size(), of.network.output_size()));
    }
    std::vector<NeuronRange> ranges;
    for (const auto& [layer, index, lower, upper] : splits) {
      ranges.push_back({.neuron = {.layer = layer, .index = index}, .lower = lower, .upper = upper});
    }
    bounds = of.bounder.bound(box_of(inputs), objectives, ranges, {.threads = threads, .stop = control.token()});
  }
  if (!bounds) return {};
  nb::list coefficients;
  for (const DenseMap& matrix : bounds->coefficients) coefficients.append(array_of<double>(matrix.weights));
  Record record;
  record["weights"] = array_of<double>(bounds->weights.weights);
  record["offsets"] = array_of<double>(bounds->offsets);
  record["lower"] = array_of<double>(bounds->lower);
  record["pre_activations"] = ends_of_each(bounds->pre_activations);
  record["coefficients"] = coefficients;
  return record;
}

Record layer_bounds(const Network& network, const Ends& inputs, const std::string& method, unsigned threads,
                    const Control& control) {
  Bounds bounds;
  {
    const nb::gil_scoped_release released;
    bounds = compute_bounds(
        network, box_of(inputs),
        {.method = method_named(method), .all_layers = true, .threads = threads, .stop = control.token()});
  }
  Record record;
  record["layers"] = ends_of_each(bounds.layers);
  return record;
}

}  // namespace

void bind_bounding(nb::module_& module) {
  nb::class_<layer::Activation>(module, "Activation")
      .def("__init__",
           [](layer::Activation* activation, const std::string& curve, const Flat<double>& parameters) {
             new (activation)
                 layer::Activation{.curve = Curve(curve), .parameters = {std::from_range, span_of(parameters)}};
           })
      .def("values_at",
           [](const layer::Activation& activation, const Flat<double>& z) { return values_at(activation, span_of(z)); })
      .def("derivatives_at", [](const layer::Activation& activation,
                                const Flat<double>& z) { return derivatives_at(activation, span_of(z)); })
      .def("relax", describe_relaxation);

  nb::class_<Bounder>(module, "LinearBounder")
      .def_static(
          "of", [](const Network& network) { return Bounder{.bounder = LinearBounder(network), .network = network}; },
          WithoutGil())
      .def("bound", linear_bounds);

  module.def("layer_bounds", layer_bounds);
}

}  // namespace nir::python
