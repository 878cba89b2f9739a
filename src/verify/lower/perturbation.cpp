#include "src/verify/lower/perturbation.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <random>
#include <ranges>

#include <fmt/format.h>
#include <nir/builder.hpp>
#include <nir/evaluator.hpp>
#include <nir/ops.hpp>

#include "nir/splice.hpp"
#include "src/verify/lower/error_rules.hpp"
#include "src/verify/lower/execution.hpp"

namespace nir::lowering {
namespace {

/// With fewer, two terms that cancel would too often be changed alike.
constexpr double least_roundings = 64;

/// Stands for the length of a sum that depends on the data.
constexpr std::int64_t unknown_length = 4096;

/// A prime, so that it does not divide the length of a row.
constexpr std::int64_t pattern_length = 1021;

constexpr std::int64_t work_for_all_copies = std::int64_t{1} << 20;
constexpr std::int64_t most_pairs = 4;

bool holds_floats(const Type& type) { return type.is_tensor() && is_float(type.element); }

std::int64_t multiply_adds(const Graph& graph) {
  std::int64_t work = 1;
  for (const Node& node : graph.nodes()) {
    work += std::min(node.multiply_adds.number().value_or(0), work_for_all_copies);
  }
  return work;
}

bool has_stored_factor(const Graph& graph, const Node& node) {
  const Op& op = node.op;
  const bool multiplies = op.is<op::Conv>() || op.is<op::ConvTranspose>() || op.is<op::Gemm>() || op.is<op::MatMul>();
  return multiplies && graph[node.inputs[1]].constant.has_value();
}

/// By value: whether it is a product with stored weights, before which only such products round and only Relus and
/// maxima bend. A change of the other sign nearly always moves it the other way, by as much.
std::vector<bool> find_symmetric(const Graph& graph, std::span<const InexactNode> nodes) {
  std::vector<bool> is_moved(graph.values().size());
  std::vector<bool> is_plain(is_moved.size());
  std::vector<bool> is_symmetric(is_moved.size());
  for (const Node& node : graph.nodes()) {
    const Op& op = node.op;
    const std::vector<ValueId> uses = node.uses();
    const bool moved = std::ranges::contains(nodes, &node, &InexactNode::node) || !node.bodies.empty() ||
                       std::ranges::any_of(uses, [&](ValueId used) { return is_moved[used.index]; });
    const bool passes_on = has_stored_factor(graph, node) || op.is<op::Relu>() || op.is<op::MaxPool>() ||
                           op.is<op::Add>() || op.is<op::Resize>() || op.is<op::Shape>() || op.moves(0);
    const bool plain =
        !moved || (passes_on && std::ranges::all_of(uses, [&](ValueId used) { return is_plain[used.index]; }));
    for (const ValueId result : node.outputs) {
      is_moved[result.index] = moved;
      is_plain[result.index] = plain;
      is_symmetric[result.index] = moved && plain && has_stored_factor(graph, node);
    }
  }
  return is_symmetric;
}

double longest_sum(const Graph& graph, const Node& node) {
  const Dim operand = graph.type(node.inputs.front()).size();
  const std::optional<std::int64_t> results = graph.type(node.outputs.front()).size().number();
  const std::optional<std::int64_t> terms = (node.multiply_adds + operand).number();
  if (node.op.is<op::Add>() || node.op.is<op::Sub>()) return 2;
  if (!results || !terms) return unknown_length;
  return static_cast<double>(*terms) / (node.op.is<op::CumSum>() ? 1 : std::max(1.0, static_cast<double>(*results)));
}

/// Whether an operand gives terms that have to be changed. A stored factor takes the change for the other one, at no
/// cost to a run.
bool gives_terms(const Graph& graph, const Node& node, std::size_t operand) {
  if (!node.inputs[operand] || !holds_floats(graph.type(node.inputs[operand]))) return false;
  if (node.op.is<op::Resize>()) return operand == 0;
  return operand > 0 || !has_stored_factor(graph, node);
}

/// The inverse functions have no rule, and no sum either: changing their operands would only leave their domains.
const ErrorRule* rule_for(const Op& op) {
  const bool is_inverse = op.is<op::Asin>() || op.is<op::Acos>() || op.is<op::Acosh>() || op.is<op::Atanh>();
  return is_inverse ? error_rule_of(op::Atan{}) : error_rule_of(op);
}

/// Makes one copy's nodes.
class Perturber {
 public:
  explicit Perturber(std::int64_t copy) : random_(1 + (copy / 2)), direction_(copy % 2 == 0 ? 1 : -1) {}

  Values add(Builder& builder, const Graph& graph, const Node& node, const Values& copies) {
    const ErrorRule* rule = rule_for(node.op);
    const double length = longest_sum(graph, node);
    Values operands = copies_of(node.inputs, copies);
    for (std::size_t i = 0; i < operands.size() && (rule == nullptr || rule->rounds == Rounds::products); ++i) {
      if (!gives_terms(graph, node, i)) continue;
      const double roundoff = roundoff_of(operands[i].type().element);
      // The roundings of a long sum of like terms go one way.
      const double drift = direction_ * roundoff * length / 32;
      const Value factors = pattern(builder, operands[i], 1 + drift, roundoff * std::max(length, least_roundings));
      operands[i] = builder.add(op::Mul{}, {operands[i], factors});
    }
    Values results = builder.add_node(node.op, operands, {.outputs = node.outputs.size()});
    if (rule != nullptr && holds_floats(results.front().type())) {
      results.front() = with_error(builder, results.front(), function_error(*rule, node.op, 1));
    }
    return results;
  }

 private:
  Value with_error(Builder& builder, Value y, const FunctionError& error) {
    const ElementType type = y.type().element;
    const double scale = roundoff_of(type) / roundoff_of(ElementType::float32);
    if (error.relative > 0) y = builder.add(op::Mul{}, {y, pattern(builder, y, 1, scale * error.relative)});
    if (error.absolute > 0) y = builder.add(op::Add{}, {y, pattern(builder, y, 0, scale * error.absolute)});
    return y;
  }

  /// Random numbers within `radius` of `centre`, in the shape of `like`. For a fixed shape they are computed once.
  Value pattern(Builder& builder, Value like, double centre, double radius) {
    std::vector<double> numbers(pattern_length);
    for (double& number : numbers) {
      number = centre + (direction_ * radius * std::uniform_real_distribution<double>(-1, 1)(random_));
    }
    const auto integer = [&](std::int64_t value) { return builder.constant(Tensor::scalar(value)); };
    const Value places = builder.add(op::Range{}, {integer(0), builder.add(op::Size{}, {like}), integer(1)});
    const Value repeated = builder.add(op::Gather{}, {builder.constant(Tensor::list(numbers).as(like.type().element)),
                                                      builder.add(op::Mod{}, {places, integer(pattern_length)})});
    return builder.add(op::Reshape{.allowzero = true}, {repeated, builder.add(op::Shape{}, {like})});
  }

  std::mt19937 random_;
  double direction_;
};

}  // namespace

std::vector<InexactNode> inexact_nodes(const Graph& graph) {
  std::vector<InexactNode> found;
  std::vector<bool> is_inexact(graph.values().size());
  for (const Node& node : graph.nodes()) {
    const std::size_t before = found.size();
    for (const Body& body : node.bodies) {
      if (body.graph != nullptr) found.append_range(inexact_nodes(*body.graph));
    }
    const std::vector<ValueId> uses = node.uses();
    const bool follows = std::ranges::any_of(uses, [&](ValueId used) { return is_inexact[used.index]; });
    // An addition after a sum may become a part of it.
    const bool joins = follows && (node.op.is<op::Add>() || node.op.is<op::Sub>());
    if (node.bodies.empty() && (joins || !is_reproducible(graph, node, Arithmetic::real)) &&
        std::ranges::any_of(uses, [&](ValueId used) { return holds_floats(graph.type(used)); })) {
      found.push_back({.owner = &graph, .node = &node});
    }
    for (const ValueId result : node.outputs) is_inexact[result.index] = follows || found.size() > before;
  }
  return found;
}

Graph with_perturbed_copies(const Graph& graph, std::span<const InexactNode> nodes) {
  // The builder merges what the copies have in common.
  Builder builder({.fold = fold_constants, .bodies_may_fail = true});
  Values inputs;
  for (const ValueId input : graph.inputs()) inputs.push_back(builder.input(graph.name(input), graph.type(input)));
  // Each copy's value for each of the graph's.
  std::vector<Values> made;
  const auto add_copy = [&](const Rewrite& rewrite) {
    Values& values = made.emplace_back(graph.values().size());
    const auto note = [&](Builder& scope, const Graph& owner, const Node& node, const Values& copies) {
      std::optional<Values> results = rewrite ? rewrite(scope, owner, node, copies) : std::nullopt;
      if (&owner != &graph || !node.bodies.empty()) return results;
      if (!results) results = copy_node(scope, node, copies, {});
      values[node.outputs.front().index] = results->front();
      return results;
    };
    for (const Value result : builder.splice(graph, inputs, {.keep_names = false, .rewrite = note})) {
      builder.output(fmt::format("result {}", builder.graph().outputs().size()), result);
    }
  };
  add_copy({});
  // Two copies are changed in opposite directions, since a limit or a step can hide one of them. In a large graph the
  // second begins as late as it can, with the mirror image of the first.
  const std::int64_t pairs = std::min(work_for_all_copies / multiply_adds(graph), most_pairs);
  const std::vector<bool> is_mirrored =
      pairs == 0 ? find_symmetric(graph, nodes) : std::vector<bool>(graph.values().size());
  for (std::int64_t copy = 0; copy < 2 * std::max<std::int64_t>(pairs, 1); ++copy) {
    Perturber perturber(copy);
    add_copy([&](Builder& scope, const Graph& owner, const Node& node, const Values& copies) -> std::optional<Values> {
      if (const std::uint32_t result = node.outputs.front().index;
          copy == 1 && &owner == &graph && is_mirrored[result]) {
        return Values{
            scope.add(op::Add{}, {made[0][result], scope.add(op::Sub{}, {made[0][result], made[1][result]})})};
      }
      if (!std::ranges::contains(nodes, &node, &InexactNode::node)) return {};
      return perturber.add(scope, owner, node, copies);
    });
  }
  return builder.finish();
}

}  // namespace nir::lowering
