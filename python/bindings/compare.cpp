#include <optional>
#include <string>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nir/compare.hpp>
#include <nir/fit.hpp>
#include <nir/problem.hpp>

#include "python/bindings/bindings.hpp"
#include "src/report/comparison.hpp"

namespace nir::python {
namespace {

/// The problem has the first model, and the region.
std::string comparison_as_json(const Problem& problem, const Graph& second, const std::optional<Number>& at_most,
                               bool same_class, const VerifyOptions& search) {
  const Graph& first = problem.graph;
  const Comparison found = compare(first, fit_to_inputs_of(second, first, "the first model"), problem.query,
                                   {.at_most = at_most, .same_class = same_class, .search = search});
  return to_string(describe(report::Compared{.graph = first, .comparison = found}));
}

}  // namespace

void bind_compare(nb::module_& module) {
  module.def("at_real_values", [](const Model& model) { return Model{.graph = at_real_values(model)}; });
  module.def("compare", comparison_as_json, nb::arg("problem"), nb::arg("second"), nb::arg("at_most").none(),
             nb::arg("same_class"), nb::arg("search"), WithoutGil());
}

}  // namespace nir::python
