#include "src/verify/reduce/quantized/point_runner.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <nir/lower.hpp>
#include <nir/ops/cast.hpp>
#include <nir/ops/enclosure.hpp>
#include <nir/ops/fixed_point.hpp>
#include <nir/ops/pooling.hpp>
#include <nir/ops/quantized.hpp>
#include <nir/ops/structure.hpp>

#include "src/verify/bounds/batched_ibp.hpp"
#include "src/verify/bounds/domain.hpp"
#include "src/verify/lower/execution.hpp"
#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/reduce/subgraph.hpp"

namespace nir::verifier {
namespace {

/// How well a value is known at a single input. Each is less so than the one before.
enum class Knowledge : std::uint8_t { constant, exact, enclosed };

/// The values on which it depends how well a node's results are known.
std::vector<ValueId> sources_of(const Graph& graph, const Node& node) {
  if (node.op.is<op::Enclosed>()) return {node.inputs.front()};
  // TFLite and TOSA average integers exactly, and their readers write that as a rounded average of floats.
  if (node.op.is<op::Quantize>() && graph.producer(node.inputs.front()).op.is<op::AveragePool>()) {
    const Node& source = graph.producer(graph.producer(node.inputs.front()).inputs.front());
    if (source.op.is<op::Cast>() && is_integer(graph.type(source.inputs.front()).element)) return source.inputs;
  }
  return node.uses();
}

std::vector<Knowledge> knowledge_of(const Graph& graph, Arithmetic arithmetic) {
  std::vector knowledge(graph.values().size(), Knowledge::constant);
  for (const Node& node : graph.nodes()) {
    Knowledge least = node.op.is<op::Input>() ? Knowledge::exact : Knowledge::constant;
    for (const ValueId used : sources_of(graph, node)) {
      least = std::max(least, knowledge[used.index]);
    }
    if (node.op.is<op::Noise>() || (least == Knowledge::exact && !node.op.is<op::Input>() &&
                                    !lowering::is_reproducible(graph, node, arithmetic))) {
      least = Knowledge::enclosed;
    }
    for (const ValueId result : node.outputs) knowledge[result.index] = least;
  }
  return knowledge;
}

/// The last codes, if the outputs follow from them to the bit, as through a dequantizer.
std::optional<std::vector<ValueId>> last_codes(const Graph& graph, Arithmetic arithmetic) {
  const std::vector<Knowledge> knowledge = knowledge_of(graph, arithmetic);
  std::vector<bool> needed(knowledge.size());
  for (const ValueId output : graph.output_values()) needed[output.index] = true;
  std::vector<ValueId> codes;
  for (const Node& node : graph.nodes() | std::views::reverse) {
    for (const ValueId result : node.outputs) {
      if (!needed[result.index] || knowledge[result.index] == Knowledge::constant) continue;
      if (is_integer(graph.type(result).element) && graph.type(result).extents()) {
        codes.push_back(result);
      } else if (node.op.is<op::Input>() || node.op.is<op::Noise>() || node.op.is<op::Enclosed>() ||
                 !lowering::is_reproducible(graph, node, arithmetic)) {
        return {};
      } else {
        for (const ValueId used : node.uses()) needed[used.index] = true;
      }
    }
  }
  return codes;
}

Graph with_further_outputs(const Graph& graph, std::span<const ValueId> inputs, std::span<const ValueId> further) {
  std::vector<Output> outputs(std::from_range, graph.outputs());
  for (const ValueId value : further) outputs.push_back({.name = fmt::format("code {}", value.index), .value = value});
  return subgraph(graph, inputs, outputs);
}

}  // namespace

/// What follows the values that are known to the bit. Its outputs are the model's, and then its last codes.
class PointRunner::Rest {
 public:
  Rest(const Graph& graph, std::span<const ValueId> known, Arithmetic arithmetic) {
    const std::optional<std::vector<ValueId>> codes = last_codes(graph, arithmetic);
    const Graph rest = with_further_outputs(graph, known, codes.value_or(std::vector<ValueId>()));
    fused_ = fuse(lower(rest, {.arithmetic = arithmetic}));
    ibp_.emplace(fused_);
    if (!codes) return;
    tail_ = subgraph(graph, *codes, graph.outputs());
    evaluator_.emplace(tail_, EvaluatorOptions{.threads = 1});
    code_count_ = input_types(tail_).size();
  }

  void run(std::span<const double> known, const Visit& visit) {
    ibp_->run(1, known, [&](std::size_t /*point*/, std::span<const double> lower, std::span<const double> upper) {
      std::vector<double> codes;
      for (const auto [least, most] : std::views::zip(lower.last(code_count_), upper.last(code_count_))) {
        if (std::ceil(least) == std::floor(most)) codes.push_back(std::ceil(least));
      }
      if (evaluator_ && codes.size() == code_count_) {
        const std::vector<double> outputs = flatten(evaluator_->run(to_tensors(tail_, codes)));
        visit(outputs, outputs);
      } else {
        visit(lower.first(lower.size() - code_count_), upper.first(upper.size() - code_count_));
      }
    });
  }

 private:
  FusedNetwork fused_;
  std::optional<BatchedIbp> ibp_;
  Graph tail_;
  std::optional<Evaluator> evaluator_;
  std::size_t code_count_ = 0;
};

PointRunner::PointRunner(const Graph& graph, Arithmetic arithmetic) : graph_(graph), arithmetic_(arithmetic) {
  const std::vector<Knowledge> knowledge = knowledge_of(graph, arithmetic);
  const auto is_enclosed = [&](ValueId value) { return knowledge[value.index] == Knowledge::enclosed; };
  known_ = graph.output_values();
  has_rest_ = std::ranges::any_of(known_, is_enclosed);
  for (const auto& [node, needed] : std::views::zip(graph.nodes(), graph.needed_for(known_))) {
    const Knowledge result = knowledge[node.outputs.front().index];
    if (needed && has_rest_ && result == Knowledge::enclosed) known_.append_range(node.uses());
    if (!needed || result != Knowledge::exact || node.op.is<op::Input>()) continue;
    const auto is_input = [&](ValueId value) { return graph.producer(value).op.is<op::Input>(); };
    const bool converts =
        node.op.is<op::DequantizeLinear>() || (node.op.is<op::QuantizeLinear>() && is_input(node.inputs.front()));
    runs_kernels_ = runs_kernels_ || !(converts || node.op.moves(0));
  }
  if (!has_rest_) return;
  known_.append_range(last_codes(graph, arithmetic).value_or(std::vector<ValueId>()));
  std::erase_if(known_, [&](ValueId value) {
    return knowledge[value.index] != Knowledge::exact || graph[value].constant.has_value();
  });
  std::ranges::sort(known_);
  known_.erase(std::ranges::unique(known_).begin(), known_.end());
}

PointRunner::~PointRunner() = default;
PointRunner::PointRunner(PointRunner&&) noexcept = default;

void PointRunner::run(std::span<const double> point, const Visit& visit) {
  if (!evaluator_) evaluator_.emplace(graph_, EvaluatorOptions{.results = known_, .threads = 1});
  const std::vector<double> values =
      known_.empty() ? std::vector<double>() : flatten(evaluator_->run(to_tensors(graph_, point)));
  if (!has_rest_) {
    visit(values, values);
    return;
  }
  if (!rest_) rest_ = std::make_unique<Rest>(graph_, known_, arithmetic_);
  rest_->run(values, visit);
}

Box PointRunner::hull(std::span<const double> point) {
  std::optional<Box> hull;
  run(point, [&](std::span<const double> lower, std::span<const double> upper) {
    const Box box{.lower = {std::from_range, lower}, .upper = {std::from_range, upper}};
    if (hull) {
      widen(*hull, box);
    } else {
      hull = box;
    }
  });
  return *std::move(hull);
}

}  // namespace nir::verifier
