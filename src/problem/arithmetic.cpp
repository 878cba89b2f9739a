#include <nir/problem.hpp>

namespace nir {

std::string_view arithmetic_of(const VerifyResult& result, const Graph& graph) {
  if (!result.witness || result.arithmetic == Arithmetic::quantized) return to_string(result.arithmetic);
  const ElementType output = graph.type(graph.outputs().front().value).element;
  // A class or a truth value says nothing of the arithmetic that led to it.
  for (const ValueId input : graph.inputs()) {
    if (!is_float(output) && is_float(graph.type(input).element)) return to_string(graph.type(input).element);
  }
  return to_string(output);
}

}  // namespace nir
