#include "src/eval/expanded_node.hpp"

#include <utility>
#include <vector>

#include "nir/expansions/expansion.hpp"

namespace nir {
namespace {

Graph checked_expansion(const Op& op, std::span<const Facts> operands) {
  std::optional<Graph> graph = expansion_of(op, std::vector<std::optional<Facts>>(std::from_range, operands));
  require(graph.has_value(), Fault::unsupported, "nir cannot run {} on these operands", op.name());
  return *std::move(graph);
}

EvaluatorOptions unobserved(EvaluatorOptions options) {
  options.observe = {};
  return options;
}

}  // namespace

ExpandedNode::ExpandedNode(const Op& op, std::span<const Facts> operands, EvaluatorOptions options, BufferPool& buffers)
    : graph_(checked_expansion(op, operands)),
      options_(unobserved(std::move(options))),
      plan_(graph_, graph_.output_values(), options_, buffers) {}

void ExpandedNode::run(Invocation& call) {
  std::vector<Data> operands;
  for (std::size_t i = 0; i < call.input_count(); ++i) operands.push_back(call.data(i));
  try {
    for (std::size_t i = 0; Data& result : plan_.run(operands)) call.set(i++, std::move(result));
  } catch (const Error& error) {
    const Diagnostic& cause = error.diagnostics().front();
    throw Error(error.failure(), cause.code, cause.message);
  }
}

}  // namespace nir
