#include "src/eval/plan.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include <boost/container_hash/hash.hpp>
#include <nir/ops/structure.hpp>

#include "nir/equivalence.hpp"

namespace nir {
namespace {

bool has_fixed_inputs(const Graph& graph) {
  return std::ranges::all_of(graph.inputs(), [&](ValueId input) { return graph.type(input).extents().has_value(); });
}

void poll(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(Failure::unsupported, "stopped", "the run was stopped");
}

}  // namespace

Plan::Plan(const Graph& graph, std::vector<ValueId> results, const EvaluatorOptions& options)
    : graph_(graph),
      results_(std::move(results)),
      options_(options),
      trusts_notes_(has_fixed_inputs(graph)),
      slots_(graph.values().size()),
      is_constant_(slots_.size()) {
  schedule();
}

Plan::Plan(const Node& node, const Body& body, const Plan& parent, std::uint64_t place)
    : graph_(*body.graph),
      results_(graph_.output_values()),
      options_(parent.options_),
      place_(place),
      trusts_notes_(parent.trusts_notes_),
      failure_(body.failure),
      slots_(graph_.values().size()),
      is_constant_(slots_.size()) {
  for (std::size_t i = 0; i < body.captured.size(); ++i) {
    captured_.push_back(&parent.slots_[body.captured[i].index]);
    is_constant_[graph_.captures()[i].index] = parent.is_constant_[body.captured[i].index];
  }
  if (node.op.is<op::Call>()) {
    // Weights that a function takes as operands are then prepared once, like any others.
    auto given = std::views::filter(node.inputs, [](ValueId operand) { return !!operand; });
    for (const auto [input, operand] : std::views::zip(graph_.inputs(), given)) {
      is_constant_[input.index] = parent.is_constant_[operand.index];
    }
  }
  if (!failure_) schedule();
}

bool Plan::is_noted(const Node& node) const {
  return node.op.is<op::Constant>() ||
         (trusts_notes_ && std::ranges::all_of(node.outputs, [&](ValueId output) {
            const std::optional<Tensor>& noted = graph_[output].constant;
            return noted && stored_type(noted->element_type(), options_.precision) == noted->element_type();
          }));
}

// Every node that a result depends on runs, even behind a noted value, since it may fail.
void Plan::schedule() {
  const std::vector<bool> needed = graph_.needed_for(results_);
  for (std::size_t index = 0; index < needed.size(); ++index) {
    const Node& node = graph_.nodes()[index];
    if (!needed[index] || node.op.is<op::Input>() || node.op.is<op::Capture>()) continue;
    if (node.bodies.empty() && is_noted(node)) {
      noted_.push_back(&node);
      for (const ValueId output : node.outputs) is_constant_[output.index] = true;
    } else {
      add_entry(node);
    }
  }
  note_last_uses();
}

void Plan::add_entry(const Node& node) {
  std::vector<Step::Operand> operands;
  std::vector<const Data*> inputs;
  for (const ValueId input : node.inputs) {
    operands.push_back(input ? Step::Operand{&graph_.type(input), is_constant_[input.index]} : Step::Operand{});
    inputs.push_back(input ? &slots_[input.index] : nullptr);
  }
  std::size_t place = place_;
  boost::hash_combine(place, node.outputs.front().index);
  Step step(node.op, std::move(operands), options_, place);
  for (const Body& body : node.bodies) step.add_body(std::unique_ptr<Plan>(new Plan(node, body, *this, ++place)));

  const bool is_constant =
      is_repeatable(node) && std::ranges::all_of(node.uses(), [&](ValueId used) { return !!is_constant_[used.index]; });
  for (const ValueId output : node.outputs) is_constant_[output.index] = is_constant;
  (is_constant ? once_ : each_run_).emplace_back(&node, std::move(step), std::move(inputs));
}

void Plan::note_last_uses() {
  std::vector<bool> is_used_later(slots_.size());
  for (const ValueId result : results_) is_used_later[result.index] = true;
  for (std::vector<Entry>* entries : {&each_run_, &once_}) {
    for (Entry& entry : std::views::reverse(*entries)) {
      std::vector<ValueId> touched = entry.node->uses();
      touched.append_range(entry.node->outputs);
      for (const ValueId value : touched) {
        const bool outlives_the_run = is_constant_[value.index] && entries == &each_run_;
        if (!is_used_later[value.index] && !outlives_the_run) entry.last_uses.push_back(value);
        is_used_later[value.index] = true;
      }
    }
  }
}

std::vector<Data> Plan::run(std::span<const Data> inputs) {
  if (failure_) throw Error(Failure::invalid, {*failure_});
  poll(options_.stop);
  for (std::size_t i = 0; i < inputs.size(); ++i) slots_[graph_.inputs()[i].index] = inputs[i];
  for (std::size_t i = 0; i < captured_.size(); ++i) slots_[graph_.captures()[i].index] = *captured_[i];
  if (!has_run_once_) {
    for (const Node* node : noted_) {
      for (const ValueId output : node->outputs) {
        const Tensor tensor = graph_[output].constant.value_or(Tensor());
        slots_[output.index] = tensor.as(stored_type(tensor.element_type(), options_.precision));
      }
    }
    execute(once_);
    once_.clear();
    has_run_once_ = true;
  }
  execute(each_run_);

  std::vector<Data> results;
  results.reserve(results_.size());
  for (const ValueId result : results_) results.push_back(slots_[result.index]);
  for (const ValueId result : results_) {
    if (!is_constant_[result.index]) slots_[result.index] = {};
  }
  return results;
}

void Plan::execute(std::vector<Entry>& entries) {
  for (Entry& entry : entries) {
    poll(options_.stop);
    execute(entry);
    for (const ValueId value : entry.last_uses) slots_[value.index] = {};
  }
}

void Plan::execute(Entry& entry) {
  const Node& node = *entry.node;
  // A node's results have consecutive ids.
  const std::span<Data> outputs(&slots_[node.outputs.front().index], node.outputs.size());
  try {
    entry.step.run(entry.inputs, outputs);
  } catch (const Error& error) {
    throw error.at(graph_.label(node), node.op.name());
  }
  if (options_.observe) options_.observe(graph_, node, outputs);
}

}  // namespace nir
