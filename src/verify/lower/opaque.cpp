#include "src/verify/lower/opaque.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <nir/ops/structure.hpp>
#include <nir/ops/unary.hpp>

#include "src/passes/extract.hpp"
#include "src/verify/lower/evaluator_pool.hpp"
#include "src/verify/lower/execution.hpp"
#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/lower/run_watch.hpp"

namespace nir::lowering {
namespace {

bool is_step(const Graph& graph, const Node& node) {
  const Op& op = node.op;
  return op.is<op::Floor>() || op.is<op::Ceil>() || op.is<op::Round>() || op.is<op::Sign>() ||
         (is_float(graph.type(node.inputs.front()).element) && !is_float(graph.type(node.outputs.front()).element));
}

Treatment treatment_of(const Plan& plan, ValueId value) { return plan.treatments[plan.graph[value].node]; }

/// Whether the Network computes the value from its input.
bool is_lowered(const Plan& plan, ValueId value) {
  const Treatment treatment = treatment_of(plan, value);
  return treatment == Treatment::move || treatment == Treatment::apply_rule ||
         plan.graph.producer(value).op.is<op::Input>();
}

/// A graph of its own, whose inputs are the `arguments`.
struct Part {
  Graph graph;
  std::vector<ValueId> arguments;
};

Part cut_out(const Plan& plan, std::span<const ValueId> results) {
  const Graph& graph = plan.graph;
  std::vector<Output> outputs;
  for (const ValueId result : results) {
    outputs.push_back({.name = fmt::format("result {}", result.index), .value = result});
  }
  const auto is_given = [&](ValueId value) {
    return is_lowered(plan, value) || treatment_of(plan, value) == Treatment::known;
  };
  const std::vector<bool> reached = passes::reachable(graph, outputs, is_given);
  std::vector<passes::Cut> cuts;
  std::vector<ValueId> arguments;
  for (const ValueId value : graph.nodes() | std::views::transform(&Node::outputs) | std::views::join) {
    if (!reached[value.index] || !is_given(value)) continue;
    if (is_lowered(plan, value)) {
      cuts.push_back({.value = value, .name = fmt::format("argument {}", arguments.size())});
      arguments.push_back(value);
    } else {
      cuts.push_back({.value = value, .constant = known_value(graph, value).tensor});
    }
  }
  return {.graph = passes::extract(graph, cuts, outputs, passes::KeptNames::shown), .arguments = std::move(arguments)};
}

bool may_skip_rounding(const Graph& graph, const Node& node) {
  return rounds_to_float16(graph, node) || std::ranges::any_of(node.bodies, [](const Body& body) {
           return body.graph != nullptr && std::ranges::any_of(body.graph->nodes(), [&](const Node& inner) {
                    return may_skip_rounding(*body.graph, inner);
                  });
         });
}

/// Runs a part on flat vectors, for any number of threads.
class Runner {
 public:
  Runner(Graph graph, std::shared_ptr<RunWatch> watch) : evaluators_(std::move(graph)), watch_(std::move(watch)) {}

  std::optional<std::vector<double>> run(std::span<const double> lower, std::span<const double> upper) {
    try {
      const std::vector<Data> arguments = nearest_tensors(lower);
      // Bounds give two ends. A search for counterexamples gives one point, and proves nothing.
      const bool is_for_bounds = lower.data() != upper.data();
      if (is_for_bounds && !std::ranges::equal(arguments, nearest_tensors(upper), are_equal)) return {};
      return is_for_bounds && watch_ ? watch_->run(arguments) : verifier::flatten(evaluators_.run(arguments));
    } catch (const Error&) {
      return {};
    }
  }

 private:
  /// Zeros of either sign are equal.
  static bool are_equal(const Data& one, const Data& other) {
    const std::span<const std::byte> bytes = one.tensor().bytes();
    return bytes.empty() || std::memcmp(bytes.data(), other.tensor().bytes().data(), bytes.size()) == 0 ||
           one.tensor().to_reals() == other.tensor().to_reals();
  }

  std::vector<Data> nearest_tensors(std::span<const double> flat) const {
    return verifier::to_tensors(evaluators_.graph(), flat, verifier::Fractions::round);
  }

  EvaluatorPool evaluators_;
  std::shared_ptr<RunWatch> watch_;
};

/// Null unless the plan asks for one, and the part needs it.
std::shared_ptr<RunWatch> watch_for(const Plan& plan, const Graph& part,
                                    const std::map<ValueId, OpaqueResult>& results) {
  if (plan.watched == nullptr || distrusted_node(plan) || inexact_nodes(part).empty()) return nullptr;
  std::size_t first = 0;
  for (const auto& [value, result] : results) {
    for (const auto& [index, output] : std::views::enumerate(plan.graph.outputs())) {
      if (output.value == value) plan.watched->first_results[index] = first;
    }
    first += size_of(result.extents);
  }
  plan.watched->watch = std::make_shared<RunWatch>(part);
  return plan.watched->watch;
}

}  // namespace

void widen_opaque_part(Plan& plan) {
  const Graph& graph = plan.graph;
  std::vector<bool> is_sharp(graph.values().size());
  const auto stays_sharp = [&](ValueId value) { return !is_lowered(plan, value) || is_sharp[value.index]; };
  for (const auto& [node, treatment] : std::views::zip(graph.nodes(), plan.treatments)) {
    const bool sharp = node.op.is<op::Input>() || (treatment == Treatment::apply_rule && is_step(graph, node)) ||
                       (treatment == Treatment::move && std::ranges::all_of(node.uses(), stays_sharp));
    for (const ValueId result : node.outputs) is_sharp[result.index] = sharp;
  }
  std::vector<bool> is_read_outside(is_sharp.size());
  for (const Output& output : graph.outputs()) is_read_outside[output.value.index] = true;
  const auto must_stay = [&](ValueId value) { return stays_sharp(value) || is_read_outside[value.index]; };
  for (const auto& [node, treatment] : std::views::zip(graph.nodes(), plan.treatments) | std::views::reverse) {
    if (treatment != Treatment::move && treatment != Treatment::apply_rule) continue;
    if (std::ranges::none_of(node.outputs, must_stay)) {
      treatment = Treatment::opaque;
    } else {
      for (const ValueId used : node.uses()) is_read_outside[used.index] = true;
    }
  }
}

std::optional<Diagnostic> distrusted_node(const Plan& plan) {
  for (const auto& [node, treatment] : std::views::zip(plan.graph.nodes(), plan.treatments)) {
    if (treatment != Treatment::opaque || !may_skip_rounding(plan.graph, node)) continue;
    return Diagnostic{.severity = Severity::warning,
                      .code = "not-verifiable",
                      .node = plan.graph.label(node),
                      .op = std::string(node.op.name()),
                      .message = "it rounds to float16, which a runtime may skip, so a run of it proves nothing"};
  }
  return plan.arithmetic == Arithmetic::real || plan.watched != nullptr ? std::nullopt : plan.inexact_node;
}

std::map<ValueId, OpaqueResult> lower_opaque_part(const Plan& plan, std::span<const Lowered> values,
                                                  Assembler& assembler) {
  std::map<ValueId, OpaqueResult> results;
  std::size_t size = 0;
  for (const Output& output : plan.graph.outputs()) {
    if (treatment_of(plan, output.value) != Treatment::opaque || results.contains(output.value)) continue;
    const std::optional<Extents> extents = plan.graph.type(output.value).extents();
    if (!extents) {
      throw Error(Failure::unsupported, "open-shape",
                  fmt::format(R"(the shape of the output "{}" depends on the data, so it takes a query or a region to )"
                              "fix it",
                              output.name));
    }
    results[output.value].extents = *extents;
    assembler.spend(size_of(*extents));
    size += size_of(*extents);
  }
  if (results.empty()) return results;
  const Part part = cut_out(plan, std::vector(std::from_range, results | std::views::keys));
  const auto runner = std::make_shared<Runner>(part.graph, watch_for(plan, part.graph, results));

  layer::Opaque opaque{.run = [runner](auto lower, auto upper) { return runner->run(lower, upper); }};
  for (const ValueId argument : part.arguments) {
    Elements elements = elements_of(values[argument.index], assembler);
    if (std::ranges::any_of(elements, &Element::is_constant)) {
      elements = assembler.elements_of(assembler.gather(elements));
    }
    for (const Element& element : elements) {
      opaque.arguments.push_back({.layer = element.layer, .index = element.index});
    }
  }
  Elements all = assembler.elements_of(assembler.network().add(size, std::move(opaque)));
  if (distrusted_node(plan)) {
    // One run says nothing of other orders of summation, of fused kernels, or of wider types.
    const LayerId unknown = assembler.copy(all);
    assembler.network().set_rounding(unknown, {.relative = 1, .ceiling = 1});
    all = assembler.elements_of(unknown);
  }
  std::span<const Element> rest(all);
  for (OpaqueResult& result : results | std::views::values) {
    result.elements.assign_range(rest.first(size_of(result.extents)));
    rest = rest.subspan(result.elements.size());
  }
  return results;
}

}  // namespace nir::lowering
