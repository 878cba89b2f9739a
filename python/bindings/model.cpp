#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <nir/check.hpp>
#include <nir/gate.hpp>
#include <nir/load.hpp>
#include <nir/ops/structure.hpp>
#include <nir/passes.hpp>
#include <nir/problem.hpp>
#include <nir/save.hpp>
#include <nir/zoo.hpp>

#include "python/bindings/bindings.hpp"
#include "python/bindings/control.hpp"
#include "src/report/describe.hpp"
#include "src/report/drawing.hpp"
#include "src/report/graph_page.hpp"
#include "src/report/graphviz.hpp"
#include "src/report/inspection.hpp"
#include "src/report/simplification.hpp"

namespace nir::python {
namespace {

namespace fs = std::filesystem;

Model load_bytes(const nb::bytes& bytes, const LoadOptions& options) {
  const Buffer copy = Buffer::of({bytes.c_str(), bytes.size()});
  const nb::gil_scoped_release released;
  return load_from_memory(copy, options);
}

using Warnings = std::vector<std::string>;

SaveOptions save_options(std::optional<std::int64_t> opset, Warnings& warnings) {
  return {.opset = opset, .on_warning = [&warnings](const Diagnostic& found) { warnings.push_back(to_string(found)); }};
}

Warnings save_to(const Model& model, const fs::path& path, std::optional<std::int64_t> opset) {
  Warnings warnings;
  save(model, path, save_options(opset, warnings));
  return warnings;
}

std::pair<nb::bytes, Warnings> model_bytes(const Model& model, std::optional<std::int64_t> opset) {
  std::string bytes;
  Warnings warnings;
  {
    const nb::gil_scoped_release released;
    bytes = to_onnx(model, save_options(opset, warnings));
  }
  return {nb::bytes(bytes.data(), bytes.size()), warnings};
}

/// With the reason why the result could not be compared with the original, if so.
std::pair<Model, std::string> simplified(Model model) {
  if (model.failure == Failure::invalid) throw Error(Failure::invalid, model.diagnostics);
  const report::Simplification result = report::simplify_and_check(model);
  model.graph = result.after;
  model.counts.operators = count_operators(model.graph);
  model.counts.parameter_bytes = constant_bytes(model.graph);
  model.counts.parameters = 0;
  visit_nodes(model.graph, [&](const Graph&, const Node& node) {
    if (const auto* constant = node.op.as<op::Constant>()) model.counts.parameters += constant->value.size();
  });
  return {std::move(model), printable(result.agreement.obstacle)};
}

/// Each range is a lower end, an upper end and the greatest width.
std::string page_of(const Model& model, const fs::path& name,
                    const std::map<std::string, std::vector<double>>& ranges) {
  report::ValueRanges drawn;
  for (const auto& [value, ends] : ranges) {
    drawn[value] = {.lower = ends.at(0), .upper = ends.at(1), .widest = ends.at(2)};
  }
  return report::graph_page(report::inspect(name, model), std::move(drawn));
}

std::vector<std::string> check_as_json(const fs::path& file, bool replay, bool run, std::uint64_t seed, int threads,
                                       const std::vector<ShapeRule>& shapes, const Control& control) {
  const CheckOptions options{
      .replay = replay, .run = run, .seed = seed, .threads = threads, .stop = control.token(), .shapes = shapes};
  std::vector<std::string> results;
  for (const CheckResult& result : check(file, options)) results.push_back(to_json(result));
  return results;
}

std::vector<CheckResult> results_from(const std::vector<std::string>& entries) {
  std::vector<CheckResult> results;
  for (const std::string& entry : entries) results.push_back(check_result_from_json(entry));
  return results;
}

void bind_gate(nb::module_& module) {
  nb::class_<ShapeRule>(module, "ShapeRule")
      .def("__init__",
           [](ShapeRule* rule, std::map<std::string, std::int64_t> dims, std::map<std::string, Extents> inputs) {
             new (rule) ShapeRule{.shapes = {.dims = std::move(dims), .inputs = std::move(inputs)}};
           });
  module.def("read_shape_rules", read_shape_rules);
  module.def("read_check_results", [](const fs::path& path) {
    std::vector<std::string> entries;
    for (const CheckResult& result : read_check_results(path)) entries.push_back(to_json(result));
    return entries;
  });
  nb::class_<Gate>(module, "Gate")
      .def("__init__",
           [](Gate* gate, bool strict, bool allow_unsupported) {
             new (gate) Gate{.strict = strict, .allow_unsupported = allow_unsupported};
           })
      .def("set_baseline",
           [](Gate& gate, const std::vector<std::string>& entries) { gate.baseline.emplace(results_from(entries)); })
      .def("fails",
           [](const Gate& gate, const std::string& entry) { return gate.fails(check_result_from_json(entry)); })
      .def("sarif", [](const Gate& gate, const std::vector<std::string>& entries) {
        return to_sarif(results_from(entries), gate);
      });
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<LoadOptions>(module, "LoadOptions")
      .def("__init__", [](LoadOptions* options, std::map<std::string, std::int64_t> dims,
                          std::map<std::string, Extents> inputs, bool keep_faulty, std::string signature) {
        new (options) LoadOptions{.shapes = {std::move(dims), std::move(inputs)},
                                  .keep_faulty = keep_faulty,
                                  .signature = std::move(signature)};
      });

  nb::class_<Model>(module, "Model")
      .def_static("from_file", load, WithoutGil())
      .def_static("from_bytes", load_bytes)
      .def("graph", [](const Model& model) { return model.graph; })
      .def("input_defaults",
           [](const Model& model) {
             return std::map<std::string, Data>(std::from_range, model.metadata.input_defaults);
           })
      .def("diagnostics", [](const Model& model) { return to_string(report::describe(model.diagnostics)); })
      .def("require_runnable",
           [](const Model& model) {
             if (model.failure) throw Error(*model.failure, model.diagnostics);
           })
      .def("as_function", as_function)
      .def(
          "inspect", [](const Model& model) { return to_string(describe(report::inspect("", model))); }, WithoutGil())
      .def(
          "summary", [](const Model& model, const fs::path& name) { return summary(report::inspect(name, model), {}); },
          WithoutGil())
      .def(
          "dot", [](const Model& model) { return to_dot(report::draw(model)); }, WithoutGil())
      .def("page", page_of, WithoutGil())
      .def("simplified", simplified, WithoutGil())
      .def("save", save_to, nb::arg("path"), nb::arg("opset").none(), WithoutGil())
      .def("to_bytes", model_bytes, nb::arg("opset").none());

  module.def("lay_out", [](const std::string& dot) { return report::lay_out_as_svg(dot); }, WithoutGil());
  module.def("find_models", [](const std::vector<fs::path>& paths) { return find_models(paths); }, WithoutGil());
  bind_gate(module);
  module.def("check", check_as_json, WithoutGil());
}

}  // namespace nir::python
