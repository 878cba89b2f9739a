#include <array>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <nir/network.hpp>

#include "python/bindings/bindings.hpp"

namespace nir::python {
namespace {

using AffineTerm = layer::Affine::Term;

/// In the order of the members of `ConvolutionMap::Axis`.
using AxisNumbers = std::array<std::size_t, 7>;

struct NetworkBuilder {
  Network network;
};

std::vector<double> copy_of(const Flat<double>& values) { return {std::from_range, span_of(values)}; }

AffineTerm dense(LayerId source, std::size_t rows, std::size_t columns, const Flat<double>& weights) {
  return {.source = source, .map = DenseMap{.rows = rows, .columns = columns, .weights = copy_of(weights)}};
}

AffineTerm sparse(LayerId source, std::size_t width, const Flat<double>& weights, const Flat<std::uint64_t>& columns,
                  const Flat<std::uint64_t>& starts) {
  SparseMap map{.columns = width, .row_starts = {std::from_range, span_of(starts)}};
  for (const auto& [column, weight] : std::views::zip(span_of(columns), span_of(weights))) {
    map.entries.push_back({.column = column, .weight = weight});
  }
  return {.source = source, .map = std::move(map)};
}

ConvolutionMap::Axis axis_of(const AxisNumbers& numbers) {
  const auto [input, output, kernel, stride, dilation, padding, spread] = numbers;
  return {.input = input,
          .output = output,
          .kernel = kernel,
          .stride = stride,
          .dilation = dilation,
          .padding = padding,
          .spread = spread};
}

AffineTerm convolution(LayerId source, const std::array<std::size_t, 4>& counts, const AxisNumbers& height,
                       const AxisNumbers& width, const Flat<double>& weights) {
  const auto [batch, groups, input_channels, output_channels] = counts;
  return {.source = source,
          .map = ConvolutionMap{.batch = batch,
                                .groups = groups,
                                .input_channels = input_channels,
                                .output_channels = output_channels,
                                .height = axis_of(height),
                                .width = axis_of(width),
                                .weights = copy_of(weights)}};
}

LayerId add_affine(NetworkBuilder& builder, std::vector<AffineTerm> terms, const Flat<double>& bias) {
  return builder.network.add(bias.size(), layer::Affine{.terms = std::move(terms), .bias = copy_of(bias)});
}

LayerId add_activation(NetworkBuilder& builder, LayerId source, const std::string& curve,
                       const Flat<double>& parameters) {
  return builder.network.add(
      layer::Activation{.source = source, .curve = Curve(curve), .parameters = copy_of(parameters)});
}

LayerId add_product(NetworkBuilder& builder, std::uint32_t first, std::uint32_t second, std::uint32_t size) {
  layer::Product product;
  for (std::uint32_t i = 0; i < size; ++i) {
    product.factors.push_back({{{.layer = first, .index = i}, {.layer = second, .index = i}}});
  }
  return builder.network.add(std::move(product));
}

Network finish(const NetworkBuilder& builder, LayerId output) {
  Network network = builder.network;
  network.set_output(output);
  return network;
}

}  // namespace

void bind_builder(nb::module_& module) {
  nb::class_<AffineTerm>(module, "Term")
      .def_static("dense", dense)
      .def_static("sparse", sparse)
      .def_static("convolution", convolution);

  nb::class_<NetworkBuilder>(module, "NetworkBuilder")
      .def("__init__",
           [](NetworkBuilder* builder, std::size_t inputs) { new (builder) NetworkBuilder{Network(inputs)}; })
      .def("add_affine", add_affine)
      .def("add_activation", add_activation)
      .def("add_product", add_product)
      .def("finish", finish);
}

}  // namespace nir::python
