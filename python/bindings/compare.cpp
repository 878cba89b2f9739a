#include <optional>
#include <string>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nir/compare.hpp>
#include <nir/problem.hpp>

#include "python/bindings/bindings.hpp"
#include "src/report/comparison.hpp"

namespace nir::python {
namespace {

template <class Region>
ModelPair pair_in(const Model& first, const Model& second, const Region& region) {
  return pose_comparison(first, second, region);
}

std::string comparison_as_json(const ModelPair& pair, const std::optional<Number>& at_most, bool same_class,
                               const VerifyOptions& search) {
  const Comparison found =
      compare(pair.first, pair.second, pair.region, {.at_most = at_most, .same_class = same_class, .search = search});
  return to_string(describe(report::Compared{.graph = pair.first, .comparison = found}));
}

}  // namespace

void bind_compare(nb::module_& module) {
  module.def("as_run_by", [](const Graph& graph, const std::string& runtime) {
    return as_run_by(graph, runtime_named(runtime).value_or(Runtime::reference));
  });
  nb::class_<ModelPair>(module, "ModelPair")
      .def_static("within", pair_in<ShapedBox>, WithoutGil())
      .def_static("within", pair_in<InputRange>, WithoutGil())
      .def_static("within", pair_in<Neighbourhood>, WithoutGil())
      .def_static("within", pair_in<Query>, WithoutGil())
      .def("first", [](const ModelPair& pair) { return pair.first; })
      .def("compare", comparison_as_json, nb::arg("at_most").none(), nb::arg("same_class"), nb::arg("search"),
           WithoutGil());
}

}  // namespace nir::python
