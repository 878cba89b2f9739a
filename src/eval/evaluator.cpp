#include <algorithm>
#include <utility>

#include <nir/builder.hpp>
#include <nir/evaluator.hpp>

#include "src/eval/admission.hpp"
#include "src/eval/compute/parallel.hpp"
#include "src/eval/plan.hpp"

namespace nir {
namespace {

bool fits(const Data& data, const Type& type) {
  if (type.kind == Type::Kind::optional) return data.is_nothing() || fits(data, *type.inner);
  if (type.kind == Type::Kind::sequence) {
    return data.is_sequence() &&
           std::ranges::all_of(data.sequence(), [&](const Data& item) { return fits(item, *type.inner); });
  }
  return !data.is_nothing() && !contradicts(data.type(), type);
}

Data as_stored(const Data& data, Precision precision) {
  if (precision == Precision::declared) return data;
  if (data.is_tensor()) return data.tensor().as(stored_type(data.tensor().element_type(), precision));
  if (!data.is_sequence()) return data;
  Data::Sequence items;
  for (const Data& item : data.sequence()) items.push_back(as_stored(item, precision));
  return Data(std::move(items));
}

std::vector<Tensor> evaluate_once(const Op& op, std::span<const std::optional<Tensor>> inputs, std::size_t outputs,
                                  const EvaluatorOptions& options) {
  require(op.schema().bodies.empty(), Fault::unsupported, "{} can be run only as part of a graph", op.name());
  std::vector<Type> types(inputs.size());
  std::vector<Data> data(inputs.size());
  std::vector<Step::Operand> operands(inputs.size());
  std::vector<const Data*> given(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<Tensor>& input = inputs[i];
    if (!input) continue;
    types[i] = Type::tensor(input->element_type());
    data[i] = *input;
    operands[i].type = &types[i];
    given[i] = &data[i];
  }
  std::vector<Data> results(outputs);
  BufferPool buffers;
  Step(op, std::move(operands), options, buffers, 0).run(given, results);
  std::vector<Tensor> tensors;
  tensors.reserve(outputs);
  for (const Data& result : results) tensors.push_back(result.tensor());
  return tensors;
}

}  // namespace

Graph runnable(Graph graph) {
  std::vector<Diagnostic> obstacles = unrunnable_nodes(graph);
  const bool is_invalid = std::ranges::contains(obstacles, "invalid-node", &Diagnostic::code);
  if (!obstacles.empty()) throw Error(is_invalid ? Failure::invalid : Failure::unsupported, std::move(obstacles));
  for (const ValueId input : graph.inputs()) {
    require(graph.type(input).is_known(), Fault::type, "input \"{}\" has no element type", graph.name(input));
  }
  return graph;
}

std::vector<Data> admitted_inputs(const Graph& graph, const std::vector<Data>& inputs, Precision precision) {
  if (inputs.size() != graph.inputs().size()) {
    throw Error(Failure::usage, "input-count",
                fmt::format("the model has {} inputs, but {} are given", graph.inputs().size(), inputs.size()));
  }
  std::vector<Data> stored;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const ValueId input = graph.inputs()[i];
    if (!fits(inputs[i], graph.type(input))) {
      throw Error(
          Failure::usage, "input-mismatch",
          fmt::format("input \"{}\" must be {}, but is {}", graph.name(input), graph.type(input), inputs[i].type()));
    }
    stored.push_back(as_stored(inputs[i], precision));
  }
  return stored;
}

struct Evaluator::State {
  Graph graph;
  EvaluatorOptions options;
  BufferPool buffers;
  ThreadLimit threads{options.threads};
  Plan plan{graph, options.results.empty() ? graph.output_values() : options.results, options, buffers};
};

Evaluator::Evaluator(Graph graph, EvaluatorOptions options)
    : state_(std::make_unique<State>(runnable(std::move(graph)), std::move(options))) {}

Evaluator::~Evaluator() = default;
Evaluator::Evaluator(Evaluator&&) noexcept = default;
Evaluator& Evaluator::operator=(Evaluator&&) noexcept = default;

std::vector<Data> Evaluator::run(const std::vector<Data>& inputs) {
  const std::vector<Data> stored = admitted_inputs(state_->graph, inputs, state_->options.precision);
  std::vector<Data> results;
  state_->threads.run([&] { results = state_->plan.run(stored); });
  return results;
}

std::vector<Tensor> evaluate(const Op& op, std::span<const std::optional<Tensor>> inputs, std::size_t outputs) {
  return evaluate_once(op, inputs, outputs, {});
}

std::vector<Tensor> fold_constants(const Op& op, std::span<const std::optional<Tensor>> inputs, std::size_t outputs) {
  constexpr std::int64_t widest_element = 16;
  return evaluate_once(op, inputs, outputs, {.max_tensor_bytes = limits::folded_elements * widest_element});
}

// Defined here so that the IR itself needs no kernels.
Builder::Builder() : Builder(BuilderOptions{.fold = fold_constants}) {}

}  // namespace nir
