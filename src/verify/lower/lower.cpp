#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include <nir/lower.hpp>

#include "src/passes/classifiers.hpp"
#include "src/verify/lower/constants.hpp"
#include "src/verify/lower/execution.hpp"
#include "src/verify/lower/imprecise_constants.hpp"
#include "src/verify/lower/opaque.hpp"
#include "src/verify/lower/plan.hpp"

namespace nir {
namespace lowering {
namespace {

std::size_t input_size_of(const Graph& graph) {
  std::size_t size = 0;
  for (const ValueId input : graph.inputs()) size += size_of(extents_of(graph, input));
  return size;
}

class Lowering {
 public:
  Lowering(const Plan& plan, const LowerOptions& options)
      : plan_(plan),
        graph_(plan.graph),
        options_(options),
        assembler_(input_size_of(graph_), plan.arithmetic),
        values_(graph_.values().size()) {}

  Network run() && {
    bind_inputs();
    const std::vector<const Node*> last_readers = find_last_readers();
    for (const auto& [node, treatment] : std::views::zip(graph_.nodes(), plan_.treatments)) {
      try {
        if (treatment != Treatment::skip && treatment != Treatment::opaque) lower_node(node, treatment);
      } catch (const Error& error) {
        throw error.at(graph_.label(node), node.op.name());
      }
      for (const ValueId used : node.uses()) {
        if (last_readers[used.index] == &node) values_[used.index] = Elements();
      }
    }
    bind_outputs();
    if (plan_.arithmetic == Arithmetic::real) note_imprecise_constants(graph_, assembler_.network());
    return std::move(assembler_.network());
  }

 private:
  /// By value. Null for one that is still needed after the last node.
  std::vector<const Node*> find_last_readers() const {
    std::vector<const Node*> last(values_.size());
    if (!plan_.opaque_nodes.empty()) return last;
    for (const Node& node : graph_.nodes()) {
      for (const ValueId used : node.uses()) last[used.index] = &node;
    }
    for (const ValueId output : graph_.output_values()) last[output.index] = nullptr;
    return last;
  }

  void bind_inputs() {
    for (const ValueId input : graph_.inputs()) assembler_.spend(size_of(extents_of(graph_, input)));
    const Elements all = assembler_.elements_of(Network::input);
    std::span rest(all);
    for (const ValueId input : graph_.inputs()) {
      const std::size_t size = size_of(extents_of(graph_, input));
      bind(input, Elements(std::from_range, rest.first(size)));
      rest = rest.subspan(size);
    }
  }

  void lower_node(const Node& node, Treatment treatment) {
    for (const ValueId result : node.outputs) {
      const std::size_t size = size_of(extents_of(graph_, result));
      if (treatment != Treatment::known) assembler_.spend(size);
    }
    std::vector<Lowered> results = results_of(Step(graph_, node, values_, assembler_), treatment);
    for (const auto& [id, result] : std::views::zip(node.outputs, results)) bind(id, std::move(result));
  }

  std::vector<Lowered> results_of(const Step& step, Treatment treatment) const {
    const Node& node = step.node();
    std::vector<Lowered> results;
    if (treatment == Treatment::known) {
      for (const ValueId result : node.outputs) results.emplace_back(known_value(graph_, result));
    } else if (treatment == Treatment::fold_exactly) {
      results.append_range(fold_exactly(step));
    } else if (treatment == Treatment::fold_with_error) {
      results.emplace_back(fold_with_error(step));
    } else if (treatment == Treatment::move) {
      results.append_range(lower_movement(step) | std::views::as_rvalue);
    } else if (treatment == Treatment::move_constants) {
      for (const Elements& moved : lower_movement(step)) {
        results.emplace_back(to_constant(moved, extents_of(graph_, node.outputs[results.size()])));
      }
    } else if (const auto lower_all = find_rule(node.op.schema())->lower_all) {
      const LayerId first = step.assembler().network().layers().size();
      results.append_range(lower_all(step) | std::views::as_rvalue);
      as_executed(step, first, {});
    } else if (step.result_size() > 0) {
      const LayerId first = step.assembler().network().layers().size();
      results.emplace_back(as_executed(step, first, find_rule(node.op.schema())->lower(step)));
    }
    return results;
  }

  void bind(ValueId id, Lowered value) {
    const auto* elements = std::get_if<Elements>(&value);
    // A layer for a mask of infinities would keep the whole network from being bounded.
    const auto is_finite = [](const Element& element) { return std::isfinite(element.constant.value); };
    if (elements != nullptr && !elements->empty() &&
        (is_run(*elements) || (options_.name_every_value && std::ranges::all_of(*elements, is_finite)))) {
      const bool in_place = is_run(*elements);
      const LayerId layer = in_place ? elements->front().layer : assembler_.gather(*elements);
      for (const std::string& name : graph_[id].names) {
        assembler_.network().name(
            layer, {.name = name, .shape = extents_of(graph_, id), .offset = in_place ? elements->front().index : 0});
      }
    }
    values_[id.index] = std::move(value);
  }

  void bind_outputs() {
    Elements all;
    std::vector<Layer::Value> outputs;
    const auto opaque = lower_opaque_part(plan_, values_, assembler_);
    for (const auto& [name, value, declared] : graph_.outputs()) {
      const bool is_opaque = opaque.contains(value);
      outputs.push_back({.name = name,
                         .shape = is_opaque ? opaque.at(value).extents : extents_of(graph_, value),
                         .offset = all.size()});
      assembler_.spend(outputs.back().size());
      all.append_range(is_opaque ? opaque.at(value).elements : elements_of(values_[value.index], assembler_));
    }
    assembler_.network().set_output(assembler_.gather(all), std::move(outputs));
  }

  const Plan& plan_;
  const Graph& graph_;
  LowerOptions options_;
  Assembler assembler_;
  std::vector<Lowered> values_;
};

}  // namespace

Network lower(const Plan& plan, bool name_every_value) {
  if (!plan.obstacles.empty()) throw Error(Failure::unsupported, plan.obstacles);
  return Lowering(plan, {.name_every_value = name_every_value}).run();
}

}  // namespace lowering

std::vector<Diagnostic> obstacles(const Graph& graph) {
  return lowering::make_plan(passes::with_numeric_outputs(graph)).obstacles;
}

std::vector<Diagnostic> opaque_nodes(const Graph& graph) {
  return lowering::make_plan(passes::with_numeric_outputs(graph)).opaque_nodes;
}

Network lower(const Graph& graph, const LowerOptions& options) {
  return lowering::lower(lowering::make_plan(graph, options.arithmetic), options.name_every_value);
}

}  // namespace nir
