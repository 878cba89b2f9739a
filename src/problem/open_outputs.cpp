#include "src/problem/open_outputs.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <vector>

#include <fmt/format.h>
#include <nir/evaluator.hpp>
#include <nir/lower.hpp>

#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/lower/output_shapes.hpp"

namespace nir {
namespace {

std::vector<Data> run_in_the_middle(const Graph& graph, std::span<const InputRange> box) {
  std::vector<double> middle(verifier::input_types(graph).size());
  for (auto [element, range] : std::views::zip(middle, box)) {
    element = std::midpoint(range.lower.rounded_down(), range.upper.rounded_up());
  }
  return Evaluator(graph, {.threads = 1}).run(verifier::to_tensors(graph, middle));
}

}  // namespace

Graph with_open_outputs_fixed(const Graph& graph, std::span<const InputRange> box,
                              std::span<const std::optional<Extents>> declared) {
  const auto is_fixed = [&](ValueId value) { return graph.type(value).extents().has_value(); };
  // Lowering says what else is wrong.
  if (std::ranges::all_of(graph.output_values(), is_fixed) || !obstacles(graph).empty()) return graph;
  std::vector<Extents> shapes;
  std::vector<Data> sample;
  for (const Output& output : graph.outputs()) {
    const std::size_t place = shapes.size();
    std::optional<Extents> shape = graph.type(output.value).extents();
    if (!shape && place < declared.size()) shape = declared[place];
    if (!shape) {
      if (sample.empty()) sample = run_in_the_middle(graph, box);
      shape = sample[place].tensor().extents();
      // With no element, nothing would keep a proof from passing over the inputs at which it has some.
      if (element_count(*shape) == 0) {
        throw Error(Failure::unsupported, "open-shape",
                    fmt::format(R"(the size of the output "{}" depends on the data, and is 0 in the middle of the )"
                                "region; declare its shape in a VNN-LIB 2.0 query, or extract the other outputs",
                                output.name));
      }
    }
    shapes.push_back(*std::move(shape));
  }
  return verifier::with_output_shapes(graph, shapes);
}

}  // namespace nir
