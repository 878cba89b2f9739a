#include <algorithm>

#include <nir/ops/control.hpp>

#include "nir/rules/operands.hpp"
#include "nir/rules/rule_table.hpp"
#include "nir/shapes/axes.hpp"
#include "nir/shapes/broadcast.hpp"

namespace nir {
namespace {

const Facts& result_of(const Body& body, std::size_t output) {
  return (*body.graph)[body.graph->outputs()[output].value];
}

void check_result_count(const Body& body, std::string_view name, std::size_t expected) {
  require(body.graph->outputs().size() == expected, Fault::operands, "{} must have {} outputs, but has {}", name,
          expected, body.graph->outputs().size());
}

std::optional<bool> known_truth(const Facts& facts) {
  const bool is_known = facts.constant && facts.constant->size() == 1 && facts.type.element == ElementType::boolean;
  return is_known ? std::optional(facts.constant->values<bool>().front()) : std::nullopt;
}

BodyInputs begin_if(const op::If& /*branch*/, Inference& node) {
  return {.dead_body = known_truth(node.facts(0)).transform([](bool taken) -> std::size_t { return taken ? 1 : 0; })};
}

void infer_if(const op::If& branch, Inference& node) {
  check_result_count(node.bodies()[0], "then_branch", node.output_count());
  check_result_count(node.bodies()[1], "else_branch", node.output_count());
  expect_one_element(node, 0, "the condition");

  const std::optional<std::size_t> dead = begin_if(branch, node).dead_body;
  std::vector<const Body*> live;
  std::vector<Diagnostic> failures;
  for (std::size_t i = 0; i < 2; ++i) {
    const Body& body = node.bodies()[i];
    if (dead == i) continue;
    if (body.failure) {
      failures.push_back(*body.failure);
    } else {
      live.push_back(&body);
    }
  }
  if (live.empty()) throw Error(Failure::invalid, std::move(failures));

  for (std::size_t i = 0; i < node.output_count(); ++i) {
    const Facts& first = result_of(*live.front(), i);
    const Type& other = result_of(*live.back(), i).type;
    const std::optional<Type> joined = join(first.type, other);
    if (!joined) reject(Fault::type, "the branches give output {} different types: {} and {}", i, first.type, other);
    // Elements are passed on only past a known condition, since whoever uses them may skip the node.
    node.set_facts(i, dead ? first : Facts{.type = *joined});
  }
}

// The type of a carried value after any number of iterations, none included.
Type carried_type(const Type& initial, const Type& returned, std::size_t position) {
  const std::optional<Type> joined = join(initial, returned);
  if (!joined) {
    reject(Fault::type, "carried value {} starts as {}, but the body returns {}", position, initial, returned);
  }
  const bool is_filled_in = joined->kind == Type::Kind::optional && returned.kind != Type::Kind::optional;
  return is_filled_in ? *joined->inner : *joined;
}

Type stacked_type(Type slice, std::int64_t axis, const Dim& count) {
  if (!slice.is_known()) return {};
  require(slice.is_tensor(), Fault::type, "only tensors can be stacked over the iterations, but the body returns {}",
          slice);
  if (slice.shape) {
    const auto position = static_cast<std::ptrdiff_t>(resolve_axis(axis, slice.shape->size() + 1));
    slice.shape->insert(slice.shape->begin() + position, count);
  }
  return slice;
}

constexpr std::size_t loop_controls = 2;  // the trip count and the condition

BodyInputs begin_loop(const op::Loop& /*loop*/, Inference& node) {
  const Type condition = node.has(1) ? node.type(1) : Type::tensor(ElementType::boolean, Dims{});
  BodyInputs inputs{.facts = {{.type = Type::tensor(ElementType::int64, Dims{})}, {.type = condition}},
                    .carried = {{.input = 1, .output = 0}}};
  for (std::size_t i = loop_controls; i < node.input_count(); ++i) {
    inputs.facts.push_back({.type = node.type(i)});
    inputs.carried.push_back({.input = i, .output = i - 1});
  }
  return inputs;
}

// Known if there is a limit, and nothing can end the loop before it.
Dim trip_count(const Inference& node, const Graph& body) {
  const std::optional<Dims> limit = node.tracked(0);
  const ValueId condition = body.outputs().front().value;
  const bool starts = !node.has(1) || known_truth(node.facts(1)) == true;
  const bool goes_on = condition == body.inputs()[1] || known_truth(body[condition]) == true;
  return limit && starts && goes_on ? max(limit->front(), 0) : Dim();
}

void infer_loop(Inference& node) {
  const Body& body = node.bodies().front();
  const std::size_t carried = std::max(node.input_count(), loop_controls) - loop_controls;
  require(node.output_count() >= carried, Fault::operands, "it carries {} values, but has {} results", carried,
          node.output_count());
  check_result_count(body, "the body", node.output_count() + 1);
  expect_one_element(node, 0, "the trip count");
  expect_one_element(node, 1, "the condition");
  const Type& condition = result_of(body, 0).type;
  require(!contradicts(condition, Type::tensor(ElementType::boolean)), Fault::type,
          "the body must first return a bool, but returns {}", condition);
  expect_one_element(condition, "the body's condition");

  for (std::size_t i = 0; i < node.output_count(); ++i) {
    const Type& returned = result_of(body, i + 1).type;
    node.set_type(i, i < carried ? carried_type(node.type(i + loop_controls), returned, i)
                                 : stacked_type(returned, 0, trip_count(node, *body.graph)));
  }
}

std::size_t carried_by(const op::Scan& scan, const Inference& node) {
  require(scan.num_scan_inputs >= 1 && std::cmp_less_equal(scan.num_scan_inputs, node.input_count()), Fault::attribute,
          "num_scan_inputs is {}, but there are {} operands", scan.num_scan_inputs, node.input_count());
  return node.input_count() - static_cast<std::size_t>(scan.num_scan_inputs);
}

void check_list(const std::vector<std::int64_t>& list, std::string_view name, std::size_t expected) {
  require(list.empty() || list.size() == expected, Fault::attribute, "{} has {} entries, but needs {}", name,
          list.size(), expected);
}

BodyInputs begin_scan(const op::Scan& scan, Inference& node) {
  const std::size_t carried = carried_by(scan, node);
  check_list(scan.scan_input_axes, "scan_input_axes", node.input_count() - carried);
  BodyInputs inputs;
  for (std::size_t i = 0; i < node.input_count(); ++i) {
    Shape& shape = inputs.facts.emplace_back(node.type(i)).type.shape;
    if (i < carried) {
      inputs.carried.push_back({.input = i, .output = i});
    } else if (shape) {
      shape->erase(shape->begin() +
                   static_cast<std::ptrdiff_t>(resolve_axis(scan.input_axis(i - carried), shape->size())));
    }
  }
  return inputs;
}

Dim scan_length(const op::Scan& scan, const Inference& node, std::size_t carried) {
  Dim length;
  for (std::size_t i = carried; i < node.input_count(); ++i) {
    if (!node.shape(i)) continue;
    const Dim& own = node.dims(i)[resolve_axis(scan.input_axis(i - carried), node.rank(i))];
    const std::optional<Dim> common = agree(length, own);
    if (!common) reject(Fault::shape, "the scanned operands differ in length: {} and {}", length, own);
    length = *common;
  }
  return length;
}

void infer_scan(const op::Scan& scan, Inference& node) {
  const Body& body = node.bodies().front();
  const std::size_t carried = carried_by(scan, node);
  require(node.output_count() >= carried, Fault::operands, "it carries {} values, but has {} results", carried,
          node.output_count());
  check_result_count(body, "the body", node.output_count());
  check_list(scan.scan_input_directions, "scan_input_directions", node.input_count() - carried);
  check_list(scan.scan_output_axes, "scan_output_axes", node.output_count() - carried);
  check_list(scan.scan_output_directions, "scan_output_directions", node.output_count() - carried);

  const Dim length = scan_length(scan, node, carried);
  for (std::size_t i = 0; i < node.output_count(); ++i) {
    const Type& returned = result_of(body, i).type;
    node.set_type(i, i < carried ? carried_type(node.type(i), returned, i)
                                 : stacked_type(returned, scan.output_axis(i - carried), length));
  }
}

}  // namespace

void add_control_rules(RuleTable& table) {
  table.add_with_bodies<infer_if, begin_if, op::If>();
  table.add_with_bodies<infer_loop, begin_loop, op::Loop>();
  table.add_with_bodies<infer_scan, begin_scan, op::Scan>();
}

}  // namespace nir
