#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <nir/fit.hpp>
#include <nir/gradient.hpp>
#include <nir/layers.hpp>
#include <nir/lower.hpp>

#include "python/bindings/bindings.hpp"

namespace nir::python {
namespace {

nb::object reals(std::span<const double> values) { return array_of(values); }

nb::object places(std::span<const LayerElement> all) {
  std::vector<std::int64_t> numbers;
  for (const LayerElement place : all) numbers.insert(numbers.end(), {place.layer, place.index});
  return array_of<std::int64_t>(numbers);
}

nb::list describe_values(std::span<const Layer::Value> values) {
  nb::list list;
  for (const Layer::Value& value : values) list.append(nb::make_tuple(text(value.name), value.shape, value.offset));
  return list;
}

Record describe_map(const LinearMap& map) {
  Record record;
  record["shape"] = nb::make_tuple(row_count(map), column_count(map));
  record["kind"] = std::holds_alternative<DenseMap>(map) ? "dense" : "sparse";
  if (const auto* convolution = std::get_if<ConvolutionMap>(&map)) {
    const auto both = [&](std::size_t ConvolutionMap::Axis::* member) {
      return nb::make_tuple(convolution->height.*member, convolution->width.*member);
    };
    using Axis = ConvolutionMap::Axis;
    record["kind"] = "convolution";
    record["weights"] = reals(convolution->weights);
    record["counts"] = nb::make_tuple(convolution->batch, convolution->groups, convolution->input_channels,
                                      convolution->output_channels);
    record["axes"] = nb::make_tuple(both(&Axis::input), both(&Axis::output), both(&Axis::kernel), both(&Axis::stride),
                                    both(&Axis::dilation), both(&Axis::padding), both(&Axis::spread));
  }
  return record;
}

const LinearMap& map_at(const Network& network, LayerId id, std::size_t term) {
  return std::get<layer::Affine>(network[id].operation).terms.at(term).map;
}

template <std::vector<double> (*product)(const LinearMap&, std::span<const double>)>
std::vector<double> product_at(const Network& network, LayerId id, std::size_t term, const Flat<double>& vector) {
  return product(map_at(network, id, term), span_of(vector));
}

Record compressed_rows(const LinearMap& map) {
  std::vector<double> weights;
  std::vector<std::int64_t> columns;
  std::vector<std::int64_t> starts;
  {
    const nb::gil_scoped_release released;
    const SparseMap sparse = to_sparse(map);
    for (const SparseMap::Entry& entry : sparse.entries) {
      weights.push_back(entry.weight);
      columns.push_back(static_cast<std::int64_t>(entry.column));
    }
    starts.assign_range(sparse.row_starts);
  }
  Record record;
  record["weights"] = reals(weights);
  record["columns"] = array_of<std::int64_t>(columns);
  record["starts"] = array_of<std::int64_t>(starts);
  return record;
}

struct DescribeOperation {
  Record& record;

  void operator()(const layer::Input& /*input*/) const {}
  void operator()(const layer::Affine& affine) const {
    nb::list terms;
    for (const layer::Affine::Term& term : affine.terms) {
      terms.append(nb::make_tuple(term.source, describe_map(term.map)));
    }
    record["terms"] = terms;
    record["bias"] = reals(affine.bias);
    record["noise"] = reals(affine.noise);
    record["rounding"] = nb::make_tuple(affine.rounding.relative, affine.rounding.ceiling);
    record["relative_error"] = affine.relative_error;
  }
  void operator()(const layer::Activation& activation) const {
    record["source"] = activation.source;
    record["parameters"] = reals(activation.parameters);
  }
  void operator()(const layer::Product& product) const {
    std::vector<LayerElement> factors;
    for (const auto& pair : product.factors) factors.append_range(pair);
    record["places"] = places(factors);
  }
  void operator()(const layer::Opaque& opaque) const { record["places"] = places(opaque.arguments); }
};

Record describe_layer(const Network& network, LayerId id) {
  Record record;
  record["kind"] = kind_of(network[id]);
  record["size"] = network[id].size;
  record["values"] = describe_values(network[id].values);
  std::visit(DescribeOperation{record}, network[id].operation);
  return record;
}

Record evaluate_layers(const Network& network, const Flat<double>& point) {
  std::vector<std::vector<double>> layers;
  {
    const nb::gil_scoped_release released;
    layers = network.evaluate(span_of(point));
  }
  nb::list arrays;
  for (const std::vector<double>& layer : layers) arrays.append(reals(layer));
  Record record;
  record["layers"] = arrays;
  return record;
}

}  // namespace

void bind_network(nb::module_& module) {
  nb::class_<Network>(module, "Network")
      .def_static(
          "lower",
          [](const Graph& graph, bool name_every_value) {
            return lower(fit_to_inputs(graph, {}, ""), {.name_every_value = name_every_value});
          },
          WithoutGil())
      .def("layer_count", [](const Network& network) { return network.layers().size(); })
      .def("input_size", &Network::input_size)
      .def("output", &Network::output)
      .def("layer", describe_layer)
      .def("compressed_rows", [](const Network& network, LayerId id,
                                 std::size_t term) { return compressed_rows(map_at(network, id, term)); })
      .def("multiply", product_at<multiply>, WithoutGil())
      .def("multiply_transposed", product_at<multiply_transposed>, WithoutGil())
      .def("evaluate", evaluate_layers)
      .def(
          "gradient",
          [](const Network& network, const Flat<double>& point, const Flat<double>& weights) {
            return gradient(network, span_of(point), span_of(weights));
          },
          WithoutGil());
}

}  // namespace nir::python
