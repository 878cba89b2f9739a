#include "fuzz/exercise.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <string>

#include <nir/evaluator.hpp>
#include <nir/load.hpp>
#include <nir/npy.hpp>
#include <nir/passes.hpp>
#include <nir/random_inputs.hpp>
#include <nir/save.hpp>
#include <nir/vnnlib.hpp>

#include "src/eval/timeout.hpp"

namespace nir::fuzz {
namespace {

// Large tensors would make runs slow, and reach no other code.
constexpr std::int64_t largest_tensor = 1 << 15;
constexpr std::chrono::milliseconds patience{200};

template <class Action>
bool is_accepted(const Action& action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool is_small(const Type& type) {
  if (type.inner) return is_small(*type.inner);
  Dim size = 1;
  for (const Dim& dim : type.shape.value_or(Dims{})) size = size * dim.number().value_or(1);
  return certainly_less(size, largest_tensor);
}

void check_types(const Graph& graph, const Node& node, std::span<const Data> results) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Type& inferred = graph.type(node.outputs[i]);
    // A loop that never runs has no slice whose shape it could stack.
    if (!node.bodies.empty() || !contradicts(inferred, results[i].type())) continue;
    throw std::logic_error(to_string(node.op) + " gave " + to_string(results[i].type()) + " for " +
                           to_string(inferred));
  }
}

void run(const Graph& graph) {
  const Timeout timeout(patience);
  Evaluator(graph,
            {.threads = 1, .max_tensor_bytes = 8 * largest_tensor, .stop = timeout.token(), .observe = check_types})
      .run(random_inputs(graph, 0));
}

}  // namespace

bool exercise_model(std::string_view bytes) {
  Model model;
  const auto read = [&] { model = load_from_memory(Buffer::of(std::string(bytes)), {.keep_faulty = true}); };
  if (!is_accepted(read) || model.failure == Failure::invalid) return false;
  const Graph graph = model.graph;
  const bool has_small_inputs =
      std::ranges::all_of(graph.inputs(), [&](ValueId input) { return is_small(graph.type(input)); });
  if (!has_small_inputs || constant_bytes(graph) > 8 * largest_tensor) return false;

  const bool runs = !model.failure && is_accepted([&] { run(graph); });
  return is_accepted([&] {
           model.graph = simplify(graph);
           to_onnx(model);
         }) &&
         runs;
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
