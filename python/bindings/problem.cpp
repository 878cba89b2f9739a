#include <chrono>
#include <cstddef>
#include <optional>
#include <ranges>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <nir/bounds.hpp>
#include <nir/data.hpp>
#include <nir/points.hpp>
#include <nir/problem.hpp>
#include <nir/vnnlib.hpp>

#include "python/bindings/bindings.hpp"
#include "python/bindings/control.hpp"
#include "python/bindings/questions.hpp"
#include "src/io/write.hpp"
#include "src/report/evidence.hpp"
#include "src/report/question.hpp"
#include "src/report/ranges.hpp"
#include "src/report/robustness.hpp"

namespace nir::python {
namespace {

template <class Region, Problem (*pose_region)(const Model&, const Region&, const LowerOptions&)>
Problem pose_in(const Model& model, const Region& region, bool all_values) {
  return pose_region(model, region, {.name_every_value = all_values});
}

/// Asks about these cases in the problem's one box.
void set_cases(Problem& problem, const std::vector<std::vector<Row>>& cases) {
  Query& query = problem.query;
  query.regions.at(0).cases.clear();
  for (const std::vector<Row>& rows : cases) {
    Case& conjunction = query.regions.front().cases.emplace_back();
    for (const Row& given : rows) {
      const Constraint row = constraint_of(given, query.input_size(), query.output_size());
      if (row.outputs.empty() && row.inputs.size() < 2) {
        throw Error(Failure::usage, "usage", "a constraint needs a term in an output, or two in inputs");
      }
      conjunction.push_back(static_cast<std::uint32_t>(query.constraints.size()));
      query.constraints.push_back(row);
    }
  }
}

BoundsOptions for_bounds(const VerifyOptions& limits) {
  return {.threads = limits.threads,
          .stop = limits.stop,
          .arithmetic = limits.arithmetic,
          .runtime = limits.runtime,
          .timeout = limits.timeout};
}

std::string bounds_as_json(const Problem& problem, const std::string& method, bool all_values,
                           const VerifyOptions& limits) {
  BoundsOptions options = for_bounds(limits);
  options.method = method_named(method);
  options.all_layers = all_values;
  const Bounds bounds = compute_bounds(problem.graph, problem.network, problem.query, options);
  return to_string(describe(report::name_ranges(problem.network, bounds, 0)));
}

std::string jacobian_as_json(const Problem& problem, const VerifyOptions& limits) {
  return to_string(
      describe(report::NamedJacobian{.jacobian = bound_jacobian(problem.network, problem.query, for_bounds(limits)),
                                     .outputs = report::output_names(problem),
                                     .inputs = report::input_names(problem, {})}));
}

AnswerText decide(const Problem& problem, const VerifyOptions& options, double seconds_before,
                  const std::optional<std::filesystem::path>& proof, const std::optional<std::filesystem::path>& html,
                  const std::vector<std::string>& files, const Reals& point) {
  const auto search = [&](const VerifyOptions& own) {
    VerifyResult result = verify(problem, own);
    if (html) {
      const report::Answer found{
          .result = result, .graph = problem.graph, .seconds = seconds_before + result.progress.seconds};
      io::write_file(*html, evidence_page(found, {.problem = problem, .files = files, .point = point}));
    }
    return result;
  };
  return answer(search, problem.graph, options, seconds_before, proof);
}

/// The query in VNN-LIB. It then is what that text is read as, so that a proof fits the text.
std::string write_out(Problem& problem) {
  if (problem.query.ball) {
    throw Error(Failure::unsupported, "unsupported-query", "no proof file can be written for a ball");
  }
  std::string text = format_query(problem.query);
  problem.query = parse_query(text);
  return text;
}

/// The centre of `around` is the first point.
std::string points_as_json(const Model& model, const std::vector<std::pair<Reals, std::optional<std::size_t>>>& given,
                           const Neighbourhood& around, bool largest, bool has_limit, const VerifyOptions& search) {
  std::vector<LabelledPoint> points;
  for (const auto& [inputs, label] : given) points.push_back({.inputs = inputs, .label = label});
  const Robustness posed = pose_robustness(model, {.centre = around.centre, .radius = around.radius});
  const Problem& problem = posed.problem;
  const RobustnessOptions options{.clip = around.clip, .search = search, .scales = posed.scales, .norm = around.norm};
  const std::optional<Number> limit = has_limit ? std::optional(around.radius) : std::nullopt;
  return to_string(describe(report::PointReport{
      .points = largest ? largest_radii(problem.graph, problem.network, points, limit, options)
                        : verify_points(problem.graph, problem.network, points, around.radius, options),
      .largest_radius = largest}));
}

VerifyOptions verify_options(std::optional<double> timeout, unsigned threads, std::optional<std::size_t> memory,
                             const std::string& arithmetic, const std::string& runtime, bool float32_witness,
                             Control& control) {
  VerifyOptions options{
      .timeout = timeout.transform([](double seconds) { return std::chrono::duration<double>(seconds); }),
      .threads = threads,
      .arithmetic = arithmetic_named(arithmetic),
      .runtime = runtime_named(runtime),
      .require_float32_query = float32_witness,
      .stop = control.token(),
      .on_progress = [&control](const Progress& progress) { control.report(progress); }};
  if (memory) options.memory = *memory;
  return options;
}

}  // namespace

void bind_problem(nb::module_& module) {
  nb::class_<VerifyOptions>(module, "VerifyOptions")
      .def_static("of", verify_options, nb::arg("timeout").none(), nb::arg("threads"), nb::arg("memory").none(),
                  nb::arg("arithmetic"), nb::arg("runtime"), nb::arg("float32_witness"), nb::arg("control"),
                  nb::keep_alive<0, 7>());

  nb::class_<Neighbourhood>(module, "Neighbourhood")
      .def(
          "__init__",
          [](Neighbourhood* around, const Data& centre, const Number& radius,
             const std::optional<std::pair<Number, Number>>& clip, const std::string& norm,
             const std::optional<Data>& radii) {
            new (around) Neighbourhood{.centre = centre.tensor(), .radius = radius, .norm = norm_named(norm)};
            if (radii) around->radii = radii->tensor();
            if (clip) around->clip = {.lower = clip->first, .upper = clip->second};
          },
          nb::arg("centre"), nb::arg("radius"), nb::arg("clip").none(), nb::arg("norm"), nb::arg("radii").none());

  nb::class_<InputRange>(module, "InputRange").def("__init__", [](InputRange* range, double lower, double upper) {
    new (range) InputRange{.lower = Number(lower), .upper = Number(upper)};
  });

  nb::class_<ShapedBox>(module, "ShapedBox")
      .def("__init__", [](ShapedBox* box, const Extents& shape, const Reals& lows, const Reals& highs) {
        std::vector<InputRange> ranges;
        for (const auto& [low, high] : std::views::zip(lows, highs)) ranges.push_back({Number(low), Number(high)});
        new (box) ShapedBox{.shape = shape, .ranges = std::move(ranges)};
      });

  nb::class_<Problem>(module, "Problem")
      .def_static(
          "of_query",
          [](const std::vector<Graph>& models, const Query& query, bool all_values) {
            return pose(models, query, {.name_every_value = all_values});
          },
          WithoutGil())
      .def_static("within", pose_in<ShapedBox, pose_box>, WithoutGil())
      .def_static("within", pose_in<InputRange, pose_within>, WithoutGil())
      .def_static("within", pose_in<Neighbourhood, pose_around>, WithoutGil())
      .def_static(
          "of_robustness",
          [](const Model& model, const Neighbourhood& around, std::optional<std::size_t> label) {
            return pose_robustness(model, around, label).problem;
          },
          nb::arg("model"), nb::arg("around"), nb::arg("label").none(), WithoutGil())
      .def("graph", [](const Problem& problem) { return problem.graph; })
      .def("network", [](const Problem& problem) { return problem.network; })
      .def("is_vacuous", [](const Problem& problem) { return problem.query.regions.empty(); })
      .def("set_cases", set_cases)
      .def("bounds", bounds_as_json, WithoutGil())
      .def("jacobian", jacobian_as_json, WithoutGil())
      .def("write_out", write_out, WithoutGil())
      .def("verify", decide, nb::arg("options"), nb::arg("seconds_before"), nb::arg("proof").none(),
           nb::arg("html").none(), nb::arg("files"), nb::arg("point"), WithoutGil());

  module.def(
      "read_points",
      [](const std::filesystem::path& path, const Graph& model) { return Data(read_points(path, model).values); },
      WithoutGil());
  module.def("verify_points", points_as_json, WithoutGil());
}

}  // namespace nir::python
