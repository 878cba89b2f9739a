#include "src/eval/plan.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include <boost/container_hash/hash.hpp>
#include <nir/ops/structure.hpp>

#include "nir/equivalence.hpp"
#include "src/eval/channels_last.hpp"

namespace nir {
namespace {

bool has_fixed_inputs(const Graph& graph) {
  return std::ranges::all_of(graph.inputs(), [&](ValueId input) { return graph.type(input).extents().has_value(); });
}

void poll(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(Failure::unsupported, "stopped", "the run was stopped");
}

}  // namespace

Plan::Plan(const Graph& graph, std::vector<ValueId> results, const EvaluatorOptions& options, BufferPool& buffers)
    : graph_(graph),
      results_(std::move(results)),
      options_(options),
      buffers_(buffers),
      trusts_notes_(has_fixed_inputs(graph)),
      slots_(graph.values().size()),
      is_constant_(slots_.size()) {
  schedule();
}

Plan::Plan(const Node& node, const Body& body, const Plan& parent, std::uint64_t place)
    : graph_(*body.graph),
      results_(graph_.output_values()),
      options_(parent.options_),
      buffers_(parent.buffers_),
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

// By their last nodes. The earlier ones are then no longer needed.
std::unordered_map<const Node*, Fusion> Plan::find_fusions(std::vector<bool>& needed) const {
  if (options_.observe) return {};
  std::vector<std::uint32_t> readers(slots_.size());
  for (const ValueId result : results_) ++readers[result.index];
  for (const auto [node, is_needed] : std::views::zip(graph_.nodes(), needed)) {
    if (!is_needed) continue;
    for (const ValueId used : node.uses()) ++readers[used.index];
  }
  std::unordered_map<const Node*, Fusion> fusions;
  const std::function is_read_once = [&](ValueId value) { return readers[value.index] == 1; };
  for (std::size_t index = needed.size(); index-- > 0;) {
    const Node& node = graph_.nodes()[index];
    std::optional<Fusion> fusion =
        needed[index] && !is_noted(node) ? fusion_ending_in(node, graph_, is_read_once) : std::nullopt;
    if (!fusion) continue;
    for (const Node* earlier : fusion->earlier) needed[earlier - graph_.nodes().data()] = false;
    fusions.emplace(&node, std::move(*fusion));
  }
  return fusions;
}

// Every node that a result depends on runs, even behind a noted value, since it may fail.
void Plan::schedule() {
  std::vector<bool> needed = graph_.needed_for(results_);
  fusions_ = find_fusions(needed);
  each_run_.reserve(needed.size());
  for (std::size_t index = 0; index < needed.size(); ++index) {
    const Node& node = graph_.nodes()[index];
    if (!needed[index] || node.op.is<op::Input>() || node.op.is<op::Capture>()) continue;
    if (node.bodies.empty() && is_noted(node)) {
      noted_.push_back(&node);
      for (const ValueId output : node.outputs) is_constant_[output.index] = true;
    } else if (const auto fused = fusions_.find(&node); fused != fusions_.end()) {
      add_entry(fused->second.whole, *fused->second.earlier.front());
    } else {
      add_entry(node, node);
    }
  }
  note_last_uses();
}

void Plan::add_entry(const Node& node, const Node& blamed) {
  std::vector<Step::Operand> operands;
  std::vector<const Data*> inputs;
  for (const ValueId input : node.inputs) {
    operands.push_back(input ? Step::Operand{&graph_.type(input), is_constant_[input.index]} : Step::Operand{});
    inputs.push_back(input ? &slots_[input.index] : nullptr);
  }
  std::size_t place = place_;
  boost::hash_combine(place, node.outputs.front().index);
  Step step(node.op, std::move(operands), options_, buffers_, place);
  for (const Body& body : node.bodies) step.add_body(std::unique_ptr<Plan>(new Plan(node, body, *this, ++place)));

  std::vector<ValueId> touched = node.uses();
  const bool is_constant =
      is_repeatable(node) && std::ranges::all_of(touched, [&](ValueId used) { return !!is_constant_[used.index]; });
  for (const ValueId output : node.outputs) is_constant_[output.index] = is_constant;
  touched.append_range(node.outputs);
  // A node's results have consecutive ids.
  const std::span<Data> outputs(&slots_[node.outputs.front().index], node.outputs.size());
  (is_constant ? once_ : each_run_)
      .emplace_back(&node, &blamed, outputs, std::move(step), std::move(inputs), std::move(touched));
}

void Plan::allow_overwriting(Entry& entry) const {
  for (std::size_t i = 0; i < std::min(entry.inputs.size(), Invocation::most_overwritten_operands); ++i) {
    const Data* const slot = entry.inputs[i];
    if (!slot || std::ranges::count(entry.inputs, slot) > 1) continue;
    const ValueId value{static_cast<std::uint32_t>(slot - slots_.data())};
    if (!is_constant_[value.index] && std::ranges::contains(entry.last_uses, value)) entry.step.allow_overwriting(i);
  }
}

void Plan::note_last_uses() {
  std::vector<bool> is_used_later(slots_.size());
  for (const ValueId result : results_) is_used_later[result.index] = true;
  for (std::vector<Entry>* entries : {&each_run_, &once_}) {
    for (Entry& entry : std::views::reverse(*entries)) {
      for (const ValueId value : std::exchange(entry.last_uses, {})) {
        const bool outlives_the_run = is_constant_[value.index] && entries == &each_run_;
        if (!is_used_later[value.index] && !outlives_the_run) entry.last_uses.push_back(value);
        is_used_later[value.index] = true;
      }
      allow_overwriting(entry);
    }
  }
}

// It needs packed weights, so it waits for the second run. No result changes by a bit.
void Plan::move_channels_last() {
  if (options_.observe || options_.precision != Precision::declared) return;
  std::vector<bool> must_stay(slots_.size());
  for (const ValueId result : results_) must_stay[result.index] = true;
  std::vector<const Node*> nodes;
  for (const Entry& entry : each_run_) {
    nodes.push_back(entry.node);
    for (const Body& body : entry.node->bodies) {
      for (const ValueId captured : body.captured) must_stay[captured.index] = true;
    }
  }
  const std::vector<bool> chosen = choose_channels_last(graph_, nodes, is_constant_, must_stay);
  for (Entry& entry : each_run_) {
    for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
      if (const ValueId input = entry.node->inputs[i]; input && chosen[input.index]) entry.step.take_channels_last(i);
    }
    if (chosen[entry.node->outputs.front().index]) entry.step.return_channels_last();
  }
}

std::vector<Data> Plan::run(std::span<const Data> inputs, Watcher* watcher) {
  if (failure_) throw Error(Failure::invalid, {*failure_});
  poll(options_.stop);
  for (std::size_t i = 0; i < inputs.size(); ++i) slots_[graph_.inputs()[i].index] = inputs[i];
  for (std::size_t i = 0; i < captured_.size(); ++i) slots_[graph_.captures()[i].index] = *captured_[i];
  if (runs_ == 0) {
    for (const Node* node : noted_) {
      for (const ValueId output : node->outputs) {
        const Tensor tensor = graph_[output].constant.value_or(Tensor());
        slots_[output.index] = tensor.as(stored_type(tensor.element_type(), options_.precision));
      }
    }
    execute(once_, nullptr);
    once_.clear();
  }
  if (++runs_ == 2) move_channels_last();
  execute(each_run_, watcher);

  std::vector<Data> results;
  results.reserve(results_.size());
  for (const ValueId result : results_) results.push_back(slots_[result.index]);
  for (const ValueId result : results_) {
    if (!is_constant_[result.index]) slots_[result.index] = {};
  }
  return results;
}

void Plan::execute(std::vector<Entry>& entries, Watcher* watcher) {
  for (Entry& entry : entries) {
    poll(options_.stop);
    execute(entry);
    if (watcher) watcher->ran(*entry.blamed, entry.outputs);
    for (const ValueId value : entry.last_uses) {
      if (watcher) watcher->frees(value, slots_[value.index]);
      slots_[value.index] = {};
    }
  }
}

void Plan::execute(Entry& entry) {
  const Node& node = *entry.blamed;
  try {
    entry.step.run(entry.inputs, entry.outputs);
  } catch (const Error& error) {
    throw error.at(graph_.label(node), node.op.name());
  }
  if (options_.observe) options_.observe(graph_, node, entry.outputs);
}

}  // namespace nir
