#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <nir/alignment.hpp>
#include <nir/compare.hpp>
#include <nir/problem.hpp>

#include "python/bindings/bindings.hpp"
#include "python/bindings/control.hpp"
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

/// `inputs` has all of the first model's, or none.
std::string drift_as_json(const Model& first, const Model& second, const std::vector<Data>& inputs, std::size_t samples,
                          const std::optional<Number>& at_most, const Control& control) {
  std::vector<std::optional<Data>> given(first.graph.inputs().size());
  for (std::size_t i = 0; i < std::min(inputs.size(), given.size()); ++i) {
    given[i] = inputs[i].is_tensor() ? at_real_values(first, i, inputs[i].tensor(), "the data") : inputs[i];
  }
  const auto [models, sampler, source] = pose_sampling(first, second, given);
  report::Compared found{
      .graph = models.first,
      .drift = measure_drift(models.first, models.second, sampler, source == Sampling::Source::given ? 1 : samples,
                             {.stop = control.token()}),
      .transposed = models.transposed};
  if (at_most) found.passed = stays_within(*found.drift, *at_most);
  return to_string(describe(found));
}

}  // namespace

void bind_compare(nb::module_& module) {
  module.def("as_run_by", [](const Graph& graph, const std::string& runtime) {
    return as_run_by(graph, runtime_named(runtime).value_or(Runtime::reference));
  });
  module.def("measure_drift", drift_as_json, nb::arg("first"), nb::arg("second"), nb::arg("inputs"), nb::arg("samples"),
             nb::arg("at_most").none(), nb::arg("control"), WithoutGil());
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
