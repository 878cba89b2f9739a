#include "nir/scope.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include <boost/scope/defer.hpp>
#include <nir/limits.hpp>
#include <nir/ops/structure.hpp>

#include "nir/declared_types.hpp"
#include "nir/equivalence.hpp"
#include "nir/folding.hpp"
#include "nir/rules/inference.hpp"

namespace nir {
namespace {

constexpr std::uint32_t no_node = std::numeric_limits<std::uint32_t>::max();

// Each attempt at a loop's body repeats those of the loops within it, so deeper loops start from ranks alone.
constexpr std::size_t deepest_loop_with_dims = 3;

bool depends_on_shapes(const Error& error) {
  const std::string& code = error.diagnostics().front().code;
  return error.failure() == Failure::invalid && code != "type-mismatch" && code != "operand-count";
}

// Widens the carried inputs to cover what the body returns for them, and tells whether any changed.
bool widen(BodyInputs& inputs, const Graph& body, bool to_the_widest) {
  bool changed = false;
  for (const auto [input, output] : inputs.carried) {
    if (output >= body.outputs().size()) continue;  // the loop's rule rejects this, and a type that has no join
    Type& type = inputs.facts[input].type;
    const std::optional<Type> joined = join(type, body.type(body.outputs()[output].value));
    if (!joined || !joined->is_known() || *joined == type) continue;
    type = to_the_widest ? without_shapes(*joined) : *joined;
    changed = true;
  }
  return changed;
}

void drop_carried_dims(BodyInputs& inputs) {
  for (const auto [input, output] : inputs.carried) {
    Type& type = inputs.facts[input].type;
    type = type.shape ? Type::tensor(type.element, Dims(type.shape->size())) : without_shapes(type);
  }
}

void drop_carried_shapes(BodyInputs& inputs) {
  for (const auto [input, output] : inputs.carried) inputs.facts[input].type = without_shapes(inputs.facts[input].type);
}

}  // namespace

Scope::Scope(BuilderOptions options) : shared_(std::make_shared<Shared>(std::move(options))) {}

Scope::Scope(Scope& parent, bool may_fail, bool iterates)
    : shared_(parent.shared_),
      parent_(&parent),
      depth_(parent.depth_ + 1),
      loop_depth_(parent.loop_depth_ + (iterates ? 1 : 0)),
      may_fail_(may_fail) {
  require(depth_ <= limits::nesting, Fault::limit, "graphs and functions are nested past the limit of {} on nesting",
          limits::nesting);
}

Builder& Scope::innermost(Builder& builder) {
  Builder* inner = &builder;
  while (inner->scope_->open_body_) inner = inner->scope_->open_body_;
  return *inner;
}

std::string Scope::unique_name(Builder& builder, const std::string& base) {
  const Scope* root = builder.scope_.get();
  while (root->parent_) root = root->parent_;
  auto& uses = root->shared_->name_uses;
  const std::span<const ValueId> inputs = root->graph_.inputs();
  for (const ValueId input : inputs.subspan(std::exchange(root->shared_->inputs_in_name_uses, inputs.size()))) {
    uses.try_emplace(root->graph_.name(input), 1);
  }
  std::string name = base;
  while (!uses.try_emplace(name, 1).second) name = fmt::format("{}_{}", base, uses[base]++);
  return name;
}

void Scope::reserve(Builder& builder, std::size_t nodes) {
  Graph::Parts& parts = *builder.scope_->graph_.parts_;
  parts.nodes.reserve(nodes);
  parts.values.reserve(nodes);
}

void Scope::declare(Value value, const Type& type) {
  Type& own = value.builder->scope_->graph_.parts_->values.at(value.id.index).type;
  own = completed(std::move(own), type);
}

ValueId Scope::local(Value value) {
  if (!value || value.builder->scope_.get() == this) return value.id;
  if (!parent_) throw Error(Failure::usage, "foreign-value", "an operand belongs to another builder");
  const ValueId outer = parent_->local(value);
  if (const auto known = capture_of_.find(outer.index); known != capture_of_.end()) return known->second;
  const ValueId capture = append({.op = op::Capture{}}, {parent_->graph_[outer]}).front();
  graph_.parts_->captures.push_back(capture);
  captured_.push_back(outer);
  return capture_of_[outer.index] = capture;
}

std::vector<ValueId> Scope::add(Node node, const std::vector<BodyRecipe>& recipes) {
  const std::size_t expected = words(node.op.schema().bodies).size();
  require(recipes.size() == expected, Fault::attribute, "it takes {} nested graphs, but has {}", expected,
          recipes.size());
  if (!recipes.empty()) node.bodies = build_bodies(node, recipes);

  std::uint32_t* const entry = is_repeatable(node) ? &memo_entry(node) : nullptr;
  if (entry != nullptr && *entry != no_node) {
    Node& equal = graph_.parts_->nodes[*entry];
    equal.provenance.is_repeated |= node.provenance.opset != 0;
    equal.provenance.is_overridable |= node.provenance.is_overridable;
    return equal.outputs;
  }
  std::vector<Facts> results = infer(node);
  std::vector<ValueId> outputs = append(std::move(node), std::move(results));
  if (entry != nullptr) *entry = static_cast<std::uint32_t>(graph_.nodes().size() - 1);
  return outputs;
}

// The position of an equivalent node, or else a free entry for this one's. Most nodes are the first to have some value
// as their newest operand, and are kept under it, near their neighbours. Only the others go to the hash table, which in
// a large graph misses the cache. There, a node whose hash is taken has the next free one.
std::uint32_t& Scope::memo_entry(const Node& node) {
  const auto fits = [&](std::uint32_t entry) { return entry == no_node || equivalent(node, graph_.nodes()[entry]); };
  if (const std::vector<ValueId> operands = node.uses(); !operands.empty()) {
    by_newest_operand_.resize(graph_.values().size(), no_node);
    if (std::uint32_t& entry = by_newest_operand_.at(std::ranges::max(operands).index); fits(entry)) return entry;
  }
  for (std::size_t hash = hash_of(node);; ++hash) {
    if (std::uint32_t& entry = by_hash_.try_emplace(hash, no_node).first->second; fits(entry)) return entry;
  }
}

std::vector<ValueId> Scope::append(Node node, std::vector<Facts> results) {
  require(++shared_->nodes <= limits::nodes, Fault::limit, "the graph is past the limit of {} on nodes", limits::nodes);
  Graph::Parts& parts = *graph_.parts_;
  node.outputs.clear();
  for (Facts& result : results) {
    node.outputs.emplace_back(static_cast<std::uint32_t>(parts.values.size()));
    parts.values.push_back({std::move(result), static_cast<std::uint32_t>(parts.nodes.size()), {}});
  }
  return parts.nodes.emplace_back(std::move(node)).outputs;
}

ValueId Scope::add_input(Facts facts) {
  const ValueId input = append({.op = op::Input{}}, {std::move(facts)}).front();
  return graph_.parts_->inputs.emplace_back(input);
}

Graph Scope::finish() {
  by_newest_operand_.clear();
  by_hash_.clear();
  if (parent_ == nullptr) shared_->inputs_in_name_uses = 0;
  return std::exchange(graph_, {});
}

std::vector<const Facts*> Scope::facts_of(const std::vector<ValueId>& values) const {
  std::vector<const Facts*> facts;
  facts.reserve(values.size());
  for (const ValueId value : values) facts.push_back(value ? &graph_[value] : nullptr);
  return facts;
}

std::vector<Facts> Scope::infer(Node& node) {
  const std::vector<const Facts*> inputs = facts_of(node.inputs);
  Inference inference(Inference::Stage::building, inputs, node.outputs.size(), node.bodies);
  try {
    inference.apply(node.op);
    note_elements(node.op, inference, options().fold);
    node.multiply_adds = inference.multiply_adds();
  } catch (const Error& error) {
    if (!may_fail_ || !depends_on_shapes(error)) throw;
    ++shared_->tolerated_failures;
    if (!failure_) failure_ = error.at(node.name, node.op.name()).diagnostics().front();
    for (Facts& result : inference.results()) result = {.type = without_shapes(result.type)};
  }
  return std::move(inference.results());
}

std::vector<Body> Scope::build_bodies(const Node& node, const std::vector<BodyRecipe>& recipes) {
  const std::vector<const Facts*> operands = facts_of(node.inputs);
  Inference inference(Inference::Stage::building, operands, node.outputs.size());
  const Definition& definition = Definition::of(node.op);
  definition.signature.check_counts(inference);
  const BodyInputs inputs = definition.body_inputs(Definition::struct_of(node.op), inference);

  std::vector<Body> bodies;
  for (const BodyRecipe& recipe : recipes) {
    const bool may_fail = may_fail_ || options().bodies_may_fail || inputs.dead_body == bodies.size();
    bodies.push_back(inputs.carried.empty() ? build_body(recipe, inputs.facts, may_fail, false)
                                            : build_loop_body(recipe, inputs, may_fail));
  }
  return bodies;
}

Body Scope::build_body(const BodyRecipe& recipe, const std::vector<Facts>& inputs, bool may_fail, bool iterates) {
  Builder builder(*this, may_fail, iterates);
  Scope& scope = *builder.scope_;
  open_body_ = &builder;
  const boost::scope::defer_guard close([this] { open_body_ = nullptr; });
  Values arguments;
  for (const Facts& input : inputs) arguments.push_back({.builder = &builder, .id = scope.add_input(input)});
  for (const Value result : recipe(builder, arguments)) builder.output({}, result);
  return {.graph = std::make_shared<const Graph>(scope.finish()),
          .captured = std::move(scope.captured_),
          .failure = std::move(scope.failure_)};
}

// Starts from the first iteration's types, and widens them until they hold for every iteration. Until then a branch
// within may fail, since it may be meant for later iterations only.
Body Scope::build_loop_body(const BodyRecipe& recipe, BodyInputs inputs, bool may_fail) {
  constexpr int most_attempts = 3;
  if (loop_depth_ >= deepest_loop_with_dims) drop_carried_dims(inputs);
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const std::size_t failures_before = shared_->tolerated_failures;
    Body body = build_body(recipe, inputs.facts, true, true);
    if (!body.failure && widen(inputs, *body.graph, attempt > 0)) continue;
    const bool hides_a_fault = !may_fail && shared_->tolerated_failures != failures_before;
    return hides_a_fault ? build_body(recipe, inputs.facts, false, true) : body;
  }
  drop_carried_shapes(inputs);
  return build_body(recipe, inputs.facts, may_fail, true);
}

}  // namespace nir
