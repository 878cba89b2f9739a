#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include <fmt/format.h>
#include <nir/ops/linear.hpp>
#include <nir/ops/shape.hpp>

#include "src/check/lint/rules.hpp"

namespace nir::checking {
namespace {

// The inputs' dimensions that are no numbers, as they are written. An unnamed one counts only as a batch.
std::set<std::string> open_dimensions(const Graph& graph) {
  std::set<std::string> open;
  for (const ValueId input : graph.inputs()) {
    const Dims dims = graph.type(input).shape.value_or(Dims());
    for (const Dim& dim : dims) {
      if (dim.symbol_name() || (dim.is_unknown() && &dim == dims.data())) open.insert(to_string(dim));
    }
  }
  return open;
}

void report(const Graph& graph, const Node& reshape, const Dim& size, const std::set<std::string>& open,
            Remarks& remarks) {
  const Type& source = graph.type(reshape.inputs[0]);
  Dims others = source.shape.value_or(Dims());
  const auto pinned = std::ranges::find_if(others, [&](const Dim& dim) {
    return open.contains(to_string(dim)) && (dim.symbol_name() || &dim == others.data());
  });
  if (!size.is_number() || pinned == others.end()) return;
  const std::string name(pinned->symbol_name().value_or("the batch"));
  others.erase(pinned);
  const std::optional<std::int64_t> only = (size / product(others)).number();
  remarks.warn(
      "pinned-dimension", graph, reshape,
      fmt::format("{} is open in the inputs, but {} is reshaped to {} elements, which {}", name, to_string(source),
                  to_string(size), only ? fmt::format("works only if {} is {}", name, *only) : "restricts it"));
}

// The size that a product with weights demands of an operand of the shape [1, open].
Dim demanded_size(const Graph& graph, const Node& node) {
  const auto* gemm = node.op.as<op::Gemm>();
  if (gemm ? gemm->trans_a : !node.op.is<op::MatMul>()) return {};
  const Dims rows = graph.type(node.inputs[0]).shape.value_or(Dims());
  const Dims weights = graph.type(node.inputs[1]).shape.value_or(Dims());
  if (rows.size() != 2 || rows[0] != 1 || rows[1].is_number() || weights.size() != 2) return {};
  return weights[gemm && gemm->trans_b ? 1 : 0];
}

}  // namespace

void lint_pinned_dimensions(const Graph& graph, Remarks& remarks) {
  const std::set<std::string> open = open_dimensions(graph);
  if (open.empty()) return;
  for (const Node& node : graph.nodes()) {
    if (node.op.is<op::Reshape>()) {
      report(graph, node, graph.type(node.outputs[0]).size(), open, remarks);
    } else if (const Dim size = demanded_size(graph, node); size.is_number()) {
      // As `x.view(1, -1)` exports: the batch is folded into the features.
      const Node& producer = graph.producer(node.inputs[0]);
      if (producer.op.is<op::Reshape>()) report(graph, producer, size, open, remarks);
    }
  }
}

}  // namespace nir::checking
