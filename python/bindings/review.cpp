#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/bindings/bindings.hpp"
#include "python/bindings/control.hpp"
#include "src/report/changes.hpp"
#include "src/report/layer_costs.hpp"

namespace nir::python {
namespace {

using report::Changes;
using report::LayerCosts;

LayerCosts costs_of(const Graph& graph, const std::string& order, int depth) {
  return report::layer_costs(graph, {.order = layer_order_named(order), .depth = depth});
}

LayerCosts measured_costs(const Graph& graph, const std::vector<Data>& inputs, std::int64_t runs, int threads,
                          const std::string& order, int depth, const Control& control) {
  return report::profiled_costs(graph, inputs, runs, {.threads = threads, .stop = control.token()},
                                {.order = layer_order_named(order), .depth = depth});
}

Changes changes_between(const Model& first, const Model& second, const std::filesystem::path& first_name,
                        const std::filesystem::path& second_name) {
  return {.first_path = first_name, .second_path = second_name, .first = first, .second = second};
}

}  // namespace

void bind_review(nb::module_& module) {
  nb::class_<LayerCosts>(module, "LayerCosts")
      .def_static("of", costs_of, WithoutGil())
      .def_static("measured", measured_costs, WithoutGil())
      .def("json", [](const LayerCosts& costs) { return to_string(report::Json(describe(costs))); })
      .def("text", [](const LayerCosts& costs) { return summary(costs, {}); })
      .def("csv", [](const LayerCosts& costs) { return to_csv(costs); });

  nb::class_<Changes>(module, "Changes")
      .def_static("between", changes_between, WithoutGil())
      .def("json", [](const Changes& changes) { return to_string(describe(changes)); })
      .def("text", [](const Changes& changes) { return summary(changes, {}); })
      .def("markdown", report::to_markdown)
      .def("page", [](const Changes& changes) { return page_of(changes); }, WithoutGil());
}

}  // namespace nir::python
