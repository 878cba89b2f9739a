#include "fuzz/exercise.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <string>

#include <nir/evaluator.hpp>
#include <nir/load.hpp>
#include <nir/npy.hpp>
#include <nir/passes.hpp>
#include <nir/save.hpp>
#include <nir/vnnlib.hpp>

#include "fuzz/running.hpp"
#include "src/onnx/read.hpp"

namespace nir::fuzz {
namespace {

bool exercise(const std::function<Model()>& load) {
  Model model;
  if (!is_accepted([&] { model = load(); }) || model.failure == Failure::invalid) return false;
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

}  // namespace

bool exercise_model(std::string_view bytes) {
  return exercise([&] { return load_from_memory(Buffer::of(std::string(bytes)), {.keep_faulty = true}); });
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
