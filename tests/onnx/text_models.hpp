#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <nir/load.hpp>

#include "tests/support/operators.hpp"
#include "tests/support/scratch.hpp"

namespace nir::test {

inline Model read_text(std::string_view text, const ShapeChoices& shapes = {}) {
  return load(Scratch().write("model.onnxtxt", text), {.shapes = shapes, .keep_faulty = true});
}

// A model of this graph, and of the functions after it, which may use the domain "own".
inline Model read_graph(std::string_view graph, int opset = 21, const ShapeChoices& shapes = {}) {
  return read_text(fmt::format(R"(<ir_version: 10, opset_import: ["" : {}, "own" : 1]> {})", opset, graph), shapes);
}

// Such as "cycle at a".
inline std::vector<std::string> findings(const Model& model) {
  std::vector<std::string> lines;
  for (const Diagnostic& found : model.diagnostics) {
    lines.push_back(found.node.empty() ? found.code : fmt::format("{} at {}", found.code, found.node));
  }
  return lines;
}

inline std::string output_type(const Graph& graph) { return to_string(graph.type(graph.outputs().front().value)); }

inline Tensor first_output(const Model& model, const std::vector<Data>& inputs = {}) {
  return Evaluator(model.graph).run(inputs).front().tensor();
}

}  // namespace nir::test
