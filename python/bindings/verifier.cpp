#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nir/builder.hpp>
#include <nir/verifier.hpp>

#include "python/bindings/bindings.hpp"
#include "python/bindings/questions.hpp"
#include "src/report/verdict.hpp"

namespace nir::python {
namespace {

/// A verifier, with what it takes to turn regions into queries and to name a witness.
struct Prepared {
  Model model;
  Problem posed;
  Verifier verifier;

  Problem asking(Query query) const {
    return {.graph = posed.graph, .network = posed.network, .query = std::move(query)};
  }
};

/// It has only the network's sizes, and is never run.
Graph signature_of(const Network& network) {
  const auto flat = [](std::size_t size) { return static_cast<std::int64_t>(size); };
  Builder builder;
  builder.input("input", Type::tensor(ElementType::float64, Dims{flat(network.input_size())}));
  builder.output("output", builder.constant(Tensor::of({flat(network.output_size())}, Reals(network.output_size()))));
  return builder.finish();
}

Prepared of_network(const Network& network) {
  const Graph graph = signature_of(network);
  return {.model = {.graph = graph}, .posed = {.graph = graph, .network = network}, .verifier = Verifier(network)};
}

Prepared of_problem(const Problem& problem, const Model* model) {
  return {.model = model != nullptr ? *model : Model{.graph = problem.graph},
          .posed = problem,
          .verifier = Verifier(problem)};
}

template <class Region>
Problem within(const Prepared& prepared, const Region& region) {
  return prepared.asking(query_within(prepared.model, prepared.posed, region));
}

/// In the form of a verdict.
std::string as_json(const Problem& problem, std::optional<Witness> witness) {
  return to_string(describe(report::Answer{.result = {.witness = std::move(witness)}, .graph = problem.graph}));
}

std::string attack(const Prepared& prepared, const Problem& problem, std::size_t restarts, unsigned steps,
                   std::uint64_t seed, const VerifyOptions& search) {
  const AttackOptions options{.restarts = restarts, .steps = steps, .seed = seed, .search = search};
  return as_json(problem, prepared.verifier.attack(problem.query, options));
}

std::string replay(const Prepared& prepared, const Problem& problem, const Flat<double>& inputs,
                   const VerifyOptions& options) {
  return as_json(problem, prepared.verifier.replay(problem.query, span_of(inputs), options));
}

AnswerText decide_problem(const Prepared& prepared, const Problem& problem, const VerifyOptions& options,
                          double seconds_before, const std::optional<std::filesystem::path>& proof) {
  return answer([&](const VerifyOptions& own) { return prepared.verifier.verify(problem.query, own); }, problem.graph,
                options, seconds_before, proof);
}

}  // namespace

void bind_verifier(nb::module_& module) {
  nb::class_<Prepared>(module, "Verifier")
      .def_static(
          "of_model", [](const Model& model) { return of_problem(pose(model.graph, {}), &model); }, WithoutGil())
      .def_static("of_problem", of_problem, nb::arg("problem"), nb::arg("model").none(), WithoutGil())
      .def_static("of_network", of_network, WithoutGil())
      .def("model", [](const Prepared& prepared) { return prepared.model; })
      .def("network", [](const Prepared& prepared) { return prepared.posed.network; })
      .def("of_query", &Prepared::asking)
      .def("within", within<ShapedBox>, WithoutGil())
      .def("within", within<InputRange>, WithoutGil())
      .def("within", within<Neighbourhood>, WithoutGil())
      .def(
          "of_robustness",
          [](const Prepared& prepared, const Neighbourhood& around, std::optional<std::size_t> label) {
            return prepared.asking(robustness_query(prepared.model, prepared.posed, around, label));
          },
          nb::arg("around"), nb::arg("label").none(), WithoutGil())
      .def("verify", decide_problem, nb::arg("problem"), nb::arg("options"), nb::arg("seconds_before"),
           nb::arg("proof").none(), WithoutGil())
      .def("attack", attack, WithoutGil())
      .def("replay", replay, WithoutGil());
}

}  // namespace nir::python
