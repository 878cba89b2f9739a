#include <fmt/format.h>
#include <nir/problem.hpp>

namespace nir {

std::optional<Arithmetic> arithmetic_named(std::string_view name) {
  if (name.empty()) return {};
  for (const Arithmetic arithmetic : {Arithmetic::real, Arithmetic::float32}) {
    if (name == to_string(arithmetic)) return arithmetic;
  }
  throw Error(Failure::usage, "usage", fmt::format(R"(the arithmetic is "real" or "float32", not "{}")", name));
}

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
