#include "src/verify/lower/plan.hpp"

#include <algorithm>
#include <ranges>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <nir/evaluator.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/enclosure.hpp>
#include <nir/ops/generator.hpp>
#include <nir/ops/indexing.hpp>
#include <nir/ops/shape.hpp>
#include <nir/ops/structure.hpp>
#include <nir/traversal.hpp>

#include "src/verify/lower/constants.hpp"
#include "src/verify/lower/execution.hpp"
#include "src/verify/lower/opaque.hpp"
#include "src/verify/lower/quantized.hpp"
#include "src/verify/lower/unfolding.hpp"

namespace nir::lowering {
namespace {

bool only_moves(const Node& node) {
  return std::ranges::any_of(std::views::iota(0UZ, node.inputs.size()),
                             [&](std::size_t i) { return node.op.moves(i); });
}

/// So many of a node's first operands play no part in bounds.
std::size_t ignored_operands(const Node& node) { return node.op.is<op::Enclosed>() ? 1 : 0; }

/// How well a value is known before any run. Each is less so than the one before.
enum class Knowledge : std::uint8_t { exact, rounded, variable, opaque };

class Planner {
 public:
  Planner(Graph graph, Arithmetic arithmetic)
      : graph_(std::move(graph)),
        arithmetic_(arithmetic),
        is_output_(graph_.values().size()),
        knowledge_(is_output_.size(), Knowledge::variable) {}

  Plan run() && {
    mark_used();
    Plan plan{.graph = graph_, .arithmetic = arithmetic_};
    const bool can_run = unrunnable_nodes(graph_).empty();
    for (const Node& node : graph_.nodes()) {
      Treatment treatment = treatment_of(node);
      const std::string obstacle = obstacle_in(node, treatment);
      const std::string objection = obstacle.empty() ? objection_to(node, treatment) : obstacle;
      if (!objection.empty() && obstacle.empty() && can_run) {
        plan.opaque_nodes.push_back(finding(node, Severity::warning, objection));
        treatment = Treatment::opaque;
      } else if (!objection.empty()) {
        plan.obstacles.push_back(finding(node, Severity::error, objection));
      }
      plan.treatments.push_back(treatment);
      for (const ValueId result : node.outputs) knowledge_[result.index] = knowledge_after(treatment);
    }
    if (!plan.opaque_nodes.empty()) widen_opaque_part(plan);
    for (const auto& [node, treatment] : std::views::zip(graph_.nodes(), plan.treatments)) {
      if (treatment != Treatment::opaque || is_reproducible(graph_, node, arithmetic_)) continue;
      plan.inexact_node =
          finding(node, Severity::warning, "runtimes round this differently, so a run of it proves nothing");
      break;
    }
    return plan;
  }

 private:
  Diagnostic finding(const Node& node, Severity severity, std::string message) const {
    return {.severity = severity,
            .code = "not-verifiable",
            .node = graph_.label(node),
            .op = std::string(node.op.name()),
            .message = std::move(message)};
  }

  static Knowledge knowledge_after(Treatment treatment) {
    if (treatment == Treatment::opaque) return Knowledge::opaque;
    if (treatment == Treatment::known || treatment == Treatment::fold_exactly) return Knowledge::exact;
    const bool rounded = treatment == Treatment::fold_with_error || treatment == Treatment::move_constants;
    return rounded ? Knowledge::rounded : Knowledge::variable;
  }

  bool is_used(const Node& node) const {
    return std::ranges::any_of(node.outputs, [&](ValueId result) { return used_[result.index]; });
  }

  bool has_float_result(const Node& node) const {
    return std::ranges::any_of(node.outputs, [&](ValueId result) { return is_float(graph_.type(result).element); });
  }

  bool has_tensor_results(const Node& node) const {
    return std::ranges::all_of(node.outputs, [&](ValueId result) { return graph_.type(result).is_tensor(); });
  }

  bool is_known(const Node& node) const {
    const auto is_folded = [&](ValueId result) { return graph_[result].constant.has_value(); };
    return node.op.is<op::Constant>() || (!has_float_result(node) && std::ranges::all_of(node.outputs, is_folded));
  }

  void mark_used() {
    for (const Output& output : graph_.outputs()) is_output_[output.value.index] = true;
    used_ = is_output_;
    for (const Node& node : graph_.nodes() | std::views::reverse) {
      if (!is_used(node) || is_known(node)) continue;
      for (const ValueId operand : node.uses() | std::views::drop(ignored_operands(node))) used_[operand.index] = true;
    }
  }

  /// The least that is known of the operands from `first` on.
  Knowledge knowledge_of(const Node& node, std::size_t first = 0) const {
    Knowledge least = Knowledge::exact;
    for (const ValueId operand : node.inputs | std::views::drop(first)) {
      if (operand) least = std::max(least, knowledge_[operand.index]);
    }
    return least;
  }

  bool looks_up_table(const Node& node) const {
    return node.op.is<op::Gather>() && knowledge_[node.inputs[0].index] == Knowledge::exact &&
           is_float(graph_.type(node.inputs[0]).element);
  }

  Treatment treatment_of(const Node& node) const {
    if (!is_used(node) || node.op.is<op::Input>()) return Treatment::skip;
    if (is_known(node)) return Treatment::known;
    const Knowledge operands = knowledge_of(node, ignored_operands(node));
    if (operands == Knowledge::opaque) return Treatment::opaque;
    if (node.op.is<op::Enclosed>()) return Treatment::apply_rule;
    // A shape that is still open is known by the time that the graph is lowered.
    if (node.op.is<op::Shape>() || node.op.is<op::Size>()) return Treatment::known;
    const bool may_compute = node.op.is<op::Where>() || node.op.is<op::OneHot>() || looks_up_table(node);
    const bool moves = only_moves(node) && (!may_compute || objection_to_movement(node).empty());
    if (operands != Knowledge::variable && node.bodies.empty() && !node.op.schema().is_random &&
        has_tensor_results(node)) {
      if (operands == Knowledge::exact && (moves || never_rounds(node.op) || !has_float_result(node))) {
        return Treatment::fold_exactly;
      }
      if (moves) return Treatment::move_constants;
      if (has_error_bound(node.op) && has_float_result(node)) {
        return arithmetic_ == Arithmetic::real ? Treatment::fold_with_error : Treatment::fold_exactly;
      }
    }
    return moves ? Treatment::move : Treatment::apply_rule;
  }

  /// Why not even a run of the node could show a counterexample, or nothing.
  std::string obstacle_in(const Node& node, Treatment treatment) const {
    if (node.op.is<op::Input>()) return objection_to_interface("input", graph_.type(node.outputs.front()));
    if (treatment == Treatment::skip) return {};
    if (node.op.is<op::Opaque>() || node.op.is<op::Invalid>()) return "it cannot be run";
    if (draws_random_numbers(graph_, node)) return "it draws random numbers";
    for (const ValueId result : node.outputs) {
      const Type& type = graph_.type(result);
      if (!is_output_[result.index] || !type.is_known()) continue;
      if (std::string objection = objection_to_interface("output", type); !objection.empty()) return objection;
    }
    return {};
  }

  /// Why the node cannot be bounded, or nothing.
  std::string objection_to(const Node& node, Treatment treatment) const {
    if (treatment == Treatment::move || treatment == Treatment::move_constants) return objection_to_movement(node);
    if (treatment != Treatment::apply_rule) return {};
    const Rule* rule = find_rule(node.op.schema());
    if (rule == nullptr) {
      return knowledge_of(node) == Knowledge::variable || node.inputs.empty() || !node.bodies.empty()
                 ? "the verifier has no rule for this operator"
                 : "it computes constants, and the verifier cannot bound the rounding of this operator";
    }
    if (rule->needs == Needs::stored_parameters) {
      return objection_to_quantized(graph_, node,
                                    [&](ValueId value) { return knowledge_[value.index] == Knowledge::exact; });
    }
    if (std::string objection = objection_to_rounding(graph_, node, arithmetic_); !objection.empty()) return objection;
    const auto is_text = [&](ValueId value) { return graph_.type(value).element == ElementType::string; };
    if (std::ranges::any_of(node.uses(), is_text)) return "it reads text";
    if (const Type& type = graph_.type(node.outputs.front());
        type.is_known() && !is_float(type.element) && !rule->takes_any_number && !is_integer_arithmetic(graph_, node)) {
      return fmt::format("the verifier takes only floating-point arithmetic, but this gives {}",
                         to_string(type.element));
    }
    if (rule->lower_all == nullptr &&
        std::ranges::any_of(node.outputs | std::views::drop(1), [&](ValueId result) { return used_[result.index]; })) {
      return "only its first result can be verified, but another is used";
    }
    const std::string objection = objection_to_operands(node, rule->needs);
    return objection.empty() && rule->objection != nullptr ? rule->objection(graph_, node) : objection;
  }

  static std::string objection_to_interface(std::string_view side, const Type& type) {
    if (type.is_tensor() &&
        (is_float(type.element) || is_integer(type.element) || type.element == ElementType::boolean)) {
      return {};
    }
    return fmt::format("an {} must be a tensor of numbers, but this is {}", side, to_string(type));
  }

  std::string objection_to_movement(const Node& node) const {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueId operand = node.inputs[i];
      if (operand && !node.op.moves(i) && knowledge_[operand.index] != Knowledge::exact && !graph_[operand].constant) {
        return fmt::format("{} decides where elements go, but is not a constant", describe_operand(graph_, operand));
      }
    }
    return {};
  }

  std::string objection_to_operands(const Node& node, Needs needs) const {
    const auto varies = [&](std::size_t i) { return knowledge_[node.inputs[i].index] == Knowledge::variable; };
    if (needs == Needs::two_variables && std::ranges::count_if(std::views::iota(0UZ, node.inputs.size()), varies) > 2) {
      return "more than two factors are not stored constants";
    }
    if ((needs == Needs::constant_rest && knowledge_of(node, 1) == Knowledge::variable) ||
        (needs == Needs::exact_rest && knowledge_of(node, 1) != Knowledge::exact)) {
      return "an operand other than the first is not a stored constant";
    }
    return {};
  }

  Graph graph_;
  Arithmetic arithmetic_;
  std::vector<bool> is_output_;       // By value.
  std::vector<bool> used_;            // By value.
  std::vector<Knowledge> knowledge_;  // By value.
};

}  // namespace

Plan make_plan(const Graph& graph, Arithmetic arithmetic) {
  Graph flat = unfolded(graph);
  if (arithmetic == Arithmetic::real && has_quantized_activations(flat)) arithmetic = Arithmetic::quantized;
  return Planner(std::move(flat), arithmetic).run();
}

}  // namespace nir::lowering
