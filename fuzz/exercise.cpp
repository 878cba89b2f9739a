#include "fuzz/exercise.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>

#include <nir/evaluator.hpp>
#include <nir/load.hpp>
#include <nir/npy.hpp>
#include <nir/passes.hpp>
#include <nir/problem.hpp>
#include <nir/save.hpp>
#include <nir/vnnlib.hpp>

#include "fuzz/running.hpp"
#include "src/onnx/read.hpp"

namespace nir::fuzz {
namespace {

bool is_small_model(const Graph& graph) {
  return std::ranges::all_of(graph.inputs(), [&](ValueId input) { return is_small(graph.type(input)); }) &&
         constant_bytes(graph) <= 8 * largest_tensor;
}

Verdict verdict_on_reaching(Problem problem, double threshold) {
  problem.query.constraints = {{.outputs = {{.index = 0, .coefficient = Number(-1)}}, .bound = Number(-threshold)}};
  for (Region& region : problem.query.regions) region.cases = {{0}};
  return verify(problem, {.timeout = std::chrono::milliseconds(20), .threads = 1}).verdict;
}

bool exercise(const std::function<Model()>& load) {
  Model model;
  if (!is_accepted([&] { model = load(); }) || model.failure == Failure::invalid) return false;
  const Graph graph = model.graph;
  if (!is_small_model(graph)) return false;

  const bool runs = !model.failure && is_accepted([&] { run(graph); });
  return is_accepted([&] {
           model.graph = simplify(graph);
           to_onnx(model);
         }) &&
         runs;
}

}  // namespace

bool exercise_model(std::string_view bytes) {
  return exercise([&] { return load_from_memory(Buffer::of(std::string(bytes)), {.keep_faulty = true}); });
}

bool exercise_verifier(std::string_view bytes) try {
  const Model model = load_from_memory(Buffer::of(std::string(bytes)));
  const auto is_small_value = [](const auto& value) {
    Type type = value.type;
    // The verifier takes a batch of zero for an open one.
    if (type.shape) std::ranges::replace(*type.shape, Dim(0), Dim(1));
    return is_small(type);
  };
  if (!is_small_model(model.graph) || !std::ranges::all_of(model.graph.values(), is_small_value)) return false;
  const Problem problem = pose_within(model.graph, {.lower = Number(0), .upper = Number(1)});
  const std::optional<double> reached = output_at_ones(problem.graph);
  if (!reached) return false;
  // Far more than ordinary noise.
  const double room = (1 + std::abs(*reached)) / 8;
  if (verdict_on_reaching(problem, *reached - room) == Verdict::unsat) {
    throw std::logic_error("the verifier has proved that the model stays below a value that it reaches");
  }
  verdict_on_reaching(problem, *reached + room);
  return true;
} catch (const Error& error) {
  if (error.diagnostics().front().code == "internal-error") throw std::logic_error(error.what());
  return false;
}

bool exercise_text(std::string_view text) {
  const onnx::Source source{.bytes = Buffer::of(std::string(text)), .encoding = onnx::Encoding::text};
  return exercise([&] { return onnx::read_model(source, fold_constants, {}); });
}

bool exercise_query(std::string_view text) {
  return is_accepted([&] { parse_query(text); });
}

bool exercise_npy(std::string_view bytes) {
  Tensor array;
  if (!is_accepted([&] { array = decode_npy(bytes); })) return false;
  return is_accepted([&] {
    if (decode_npy(encode_npy(array)) != array) throw std::logic_error("the array changed by being written");
  });
}

}  // namespace nir::fuzz
