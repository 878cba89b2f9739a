#include "src/onnx/graph_reader.hpp"

#include <algorithm>
#include <utility>

#include <nir/limits.hpp>
#include <nir/ops/structure.hpp>

#include "nir/declared_types.hpp"
#include "nir/fault.hpp"
#include "nir/scope.hpp"
#include "src/onnx/metadata.hpp"
#include "src/onnx/node_reader.hpp"
#include "src/onnx/tensors.hpp"
#include "src/onnx/types.hpp"

namespace nir::onnx {
namespace {

const proto::NodeProto& node_at(const Repeated<proto::NodeProto>& nodes, std::size_t position) {
  return nodes[static_cast<int>(position)];
}

// Exporters name the dimensions of outputs carelessly, and no runtime looks at the names.
Type without_symbols(Type type) {
  if (type.inner) type.inner = std::make_shared<const Type>(without_symbols(*type.inner));
  if (type.shape) std::ranges::replace_if(*type.shape, [](const Dim& dim) { return !dim.is_number(); }, Dim());
  return type;
}

bool is_untyped(const proto::TypeProto& type) {
  return type.value_case() == proto::TypeProto::VALUE_NOT_SET ||
         (type.has_tensor_type() && type.tensor_type().elem_type() <= 0);
}

}  // namespace

const proto::FunctionProto* Reading::function_of(const proto::NodeProto& node) const {
  if (functions.empty()) return nullptr;
  const auto found = functions.find({canonical_domain(node.domain()), node.op_type(), node.overload()});
  return found == functions.end() ? nullptr : found->second;
}

void GraphReader::read_main(const proto::GraphProto& graph) {
  const NameSet weights = weight_names(graph);
  for (const proto::ValueInfoProto& input : graph.input()) {
    if (!weights.contains(input.name())) {
      read_input(input);
    } else if (reading_->overridable && reading_->overridable(input.name()) && !is_untyped(input.type())) {
      read_input(input);
      awaiting_default_.insert(input.name());
    } else if (reading_->has_input_defaults) {
      overridable_.insert(input.name());
    }
  }
  read_weights_and_nodes(graph);
  NameSet outputs(static_cast<std::size_t>(graph.output_size()));
  for (const proto::ValueInfoProto& output : graph.output()) {
    const Value value = read_output(output.name());
    compare(output, value, true);
    builder_->output(output.name(), value, read_type(output.type()));
    outputs.insert(output.name());
  }
  for (const proto::ValueInfoProto& declaration : graph.value_info()) {
    const Value value = find(declaration.name()).value_or(Value());
    if (value && !outputs.contains(declaration.name())) compare(declaration, value, false);
  }
}

Values GraphReader::read_body(const proto::GraphProto& graph, const Values& inputs) {
  const NameSet weights = weight_names(graph);
  std::vector<const proto::ValueInfoProto*> parameters;
  for (const proto::ValueInfoProto& input : graph.input()) {
    if (!weights.contains(input.name())) parameters.push_back(&input);
  }
  require(parameters.size() == inputs.size(), Fault::operands, "its graph \"{}\" must have {} inputs, not {}",
          graph.name(), inputs.size(), parameters.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    define(parameters[i]->name(), inputs[i]);
    builder_->name(inputs[i], parameters[i]->name());
  }
  read_weights_and_nodes(graph);
  Values outputs;
  for (const proto::ValueInfoProto& output : graph.output()) outputs.push_back(read_output(output.name()));
  return outputs;
}

Values GraphReader::read_function(const Values& operands, const proto::NodeProto& call) {
  const proto::FunctionProto& function = *frame_->function;
  for (std::size_t i = 0; const std::string& name : function.input()) {
    const Value operand = i < operands.size() ? operands[i] : Value();
    define(name, operand);
    if (operand) builder_->name(operand, name);
    ++i;
  }
  declare(function.value_info());
  read_nodes(function.node());
  Values outputs;
  for (int i = 0; i < std::min(function.output_size(), call.output_size()); ++i) {
    // The standard's functions do not compute the results that the call omits.
    const bool is_left_out = call.output(i).empty() && !slots_.contains(function.output(i));
    outputs.push_back(is_left_out ? builder_->constant(Tensor()) : read_output(function.output(i)));
  }
  return outputs;
}

std::optional<Value> GraphReader::find(std::string_view name) const {
  if (name.empty()) return Value();
  for (const GraphReader* graph = this; graph != nullptr; graph = graph->outer_) {
    if (const auto slot = graph->slots_.find(name); slot != graph->slots_.end()) return slot->second.value;
  }
  return std::nullopt;
}

Type GraphReader::declared_type(std::string_view name) const {
  const auto found = declared_.find(name);
  return found == declared_.end() ? Type() : read_type(*found->second);
}

std::string GraphReader::label(const proto::NodeProto& node) const {
  if (frame_->is_standard) return frame_->label;
  const std::string& name = node_name(node);
  return frame_->function != nullptr ? fmt::format("{}/{}", frame_->label, name) : name;
}

void GraphReader::define(std::string_view name, Value value) {
  if (slots_.emplace(name, Slot{.value = value}).second) return;
  reading_->findings.invalid(
      {.code = "duplicate-value", .message = fmt::format("two inputs or weights are named \"{}\"", name)});
}

void GraphReader::declare(const Repeated<proto::ValueInfoProto>& values) {
  declared_.reserve(declared_.size() + static_cast<std::size_t>(values.size()));
  for (const proto::ValueInfoProto& value : values) declared_.emplace(value.name(), &value.type());
}

void GraphReader::read_input(const proto::ValueInfoProto& input) {
  Type type = read_type(input.type());
  if (is_untyped(input.type())) {
    reading_->findings.invalid(
        {.code = "missing-type", .message = fmt::format("the input \"{}\" has no element type", input.name())});
    type = {};
  } else if (!type.is_known()) {
    reading_->findings.unsupported(
        {.code = "unsupported-feature",
         .message = fmt::format("the input \"{}\" is of a sparse, opaque or unknown type", input.name())});
    type = {};
  }
  require(!type.shape || type.shape->size() <= limits::rank, Fault::limit,
          "the input \"{}\" is past the limit of {} on rank", input.name(), limits::rank);
  Value value;
  try {
    value = builder_->input(input.name(), std::move(type));
  } catch (const Error& error) {
    reading_->findings.fault(error.at(input.name(), "input"));
    value = builder_->input(input.name(), Type());
  }
  define(input.name(), value);
}

template <class Message>
void GraphReader::read_weight(const std::string& name, const Message& message) {
  const bool is_default = awaiting_default_.erase(name) > 0;
  Value value;
  try {
    Tensor tensor = read_tensor(message, reading_->external);
    if (is_default) {
      reading_->input_defaults.emplace(name, std::move(tensor));
      return;
    }
    const Provenance provenance{.is_overridable = overridable_.contains(name)};
    value = builder_->add_node(op::Constant{std::move(tensor)}, {}, {.provenance = provenance}).front();
  } catch (const Error& error) {
    reading_->findings.fault(error.at(name, "initializer"));
    if (is_default) return;
    value = builder_->add(op::Invalid{.name = "Constant"}, {}, name);
  }
  builder_->name(value, name);
  define(name, value);
}

void GraphReader::read_weights_and_nodes(const proto::GraphProto& graph) {
  const std::size_t expected = slots_.size() + graph.initializer_size() + graph.node_size();
  slots_.reserve(expected);
  Scope::reserve(*builder_, expected);
  declare(graph.output());
  declare(graph.value_info());
  for (const proto::TensorProto& weight : graph.initializer()) read_weight(weight.name(), weight);
  for (const proto::SparseTensorProto& weight : graph.sparse_initializer()) read_weight(weight.values().name(), weight);
  read_nodes(graph.node());
}

Value GraphReader::read_output(const std::string& name) {
  if (const Value value = find(name).value_or(Value())) return value;
  reading_->findings.invalid({.code = "undefined-value",
                              .node = frame_->label,
                              .message = fmt::format("nothing defines the output \"{}\"", name)});
  return builder_->add(op::Invalid{.name = "Output"}, {}, name);
}

void GraphReader::compare(const proto::ValueInfoProto& declaration, Value value, bool is_output) {
  const Type declared = read_type(declaration.type());
  const Type& inferred = value.info().type;
  if (!contradicts(declared, inferred)) return;
  const Node& producer = builder_->graph().producer(value.id);
  Diagnostic diagnostic{.code = "declared-type-mismatch",
                        .node = builder_->graph().label(producer),
                        .op = std::string(producer.op.name()),
                        .message = fmt::format("the {} \"{}\" is declared as {}, but is {}",
                                               is_output ? "output" : "value", declaration.name(), declared, inferred)};
  if (is_output && contradicts(without_shapes(declared), inferred)) {
    reading_->findings.fault(Error(Failure::invalid, {std::move(diagnostic)}));
    return;
  }
  if (!old_pool_sizes_) old_pool_sizes_.emplace(builder_->graph(), reading_->fold);
  if (old_pool_sizes_->explain(declaration.name(), declared)) {
    diagnostic.message +=
        "; before opset 22, ONNX's shape inference counted a window of a ceil_mode pool that runtimes leave out";
  } else if (is_output && contradicts(without_symbols(declared), inferred)) {
    diagnostic.code = "stale-output-shape";
  }
  reading_->findings.warn(std::move(diagnostic));
}

void GraphReader::read_nodes(const Nodes& nodes) {
  const auto count = static_cast<std::size_t>(nodes.size());
  if (count > reading_->nodes_left) throw ExpandsTooFar();
  reading_->nodes_left -= count;

  // In a sorted graph each name is entered just before it is looked up, which keeps a large table out of the way.
  for (std::size_t position = 0; position < count; ++position) {
    const proto::NodeProto& node = node_at(nodes, position);
    if (!is_ready(node)) {
      read_in_any_order(nodes, position);
      return;
    }
    reserve_results(node, position);
    store_results(node, position, read_node(node, *this));
  }
}

// Whether this graph has defined all that the node reads.
bool GraphReader::is_ready(const proto::NodeProto& node) const {
  const auto is_defined = [&](std::string_view name) { return name.empty() || slots_.contains(name); };
  return std::ranges::all_of(node.input(), is_defined) && std::ranges::all_of(captured_names(node), is_defined);
}

void GraphReader::reserve_results(const proto::NodeProto& node, std::size_t position) {
  for (const std::string& name : node.output()) {
    if (name.empty() || slots_.emplace(name, Slot{.producer = position}).second) continue;
    reading_->findings.invalid({.code = "duplicate-value",
                                .node = label(node),
                                .op = node.op_type(),
                                .message = fmt::format("the value \"{}\" is defined twice", name)});
  }
}

std::vector<Dependency> GraphReader::dependencies(const Nodes& nodes, std::size_t first) const {
  std::vector<Dependency> edges;
  for (std::size_t user = first; std::cmp_less(user, nodes.size()); ++user) {
    const auto use = [&](std::string_view name) {
      const auto slot = slots_.find(name);
      if (slot != slots_.end() && slot->second.producer != Slot::given) edges.emplace_back(user, slot->second.producer);
    };
    std::ranges::for_each(node_at(nodes, user).input(), use);
    std::ranges::for_each(captured_names(node_at(nodes, user)), use);
  }
  return edges;
}

// Reads the nodes from `first` on, each after those whose results it needs.
void GraphReader::read_in_any_order(const Nodes& nodes, std::size_t first) {
  const auto count = static_cast<std::size_t>(nodes.size());
  for (std::size_t position = first; position < count; ++position) reserve_results(node_at(nodes, position), position);
  const std::vector<Dependency> edges = dependencies(nodes, first);
  std::vector<bool> reads_itself(count);
  for (const auto& [user, producer] : edges) {
    if (user == producer) reads_itself[user] = true;
  }
  bool has_cycle = false;
  for_each_in_order(count, edges, [&](std::span<const std::size_t> group) {
    const std::size_t position = group.front();
    if (position < first) return;
    if (group.size() == 1 && !reads_itself[position]) {
      store_results(node_at(nodes, position), position, read_node(node_at(nodes, position), *this));
    } else {
      reject_cycle(nodes, group);
      has_cycle = true;
    }
  });
  if (!has_cycle) warn_of_order(nodes, edges);
}

void GraphReader::warn_of_order(const Nodes& nodes, const std::vector<Dependency>& dependencies) const {
  const auto forward = std::ranges::find_if(dependencies, [](auto edge) { return edge.first < edge.second; });
  if (forward == dependencies.end()) return;
  const proto::NodeProto& early = node_at(nodes, forward->first);
  reading_->findings.warn({.code = "unsorted-nodes",
                           .node = label(early),
                           .op = early.op_type(),
                           .message = fmt::format("nodes must be in topological order, but it comes before \"{}\", "
                                                  "whose result it reads",
                                                  label(node_at(nodes, forward->second)))});
}

void GraphReader::reject_cycle(const Nodes& nodes, std::span<const std::size_t> cycle) {
  constexpr std::size_t most_named = 8;
  std::string members;
  for (std::size_t i = 0; i < cycle.size(); ++i) {
    const proto::NodeProto& node = node_at(nodes, cycle[i]);
    if (i < most_named) members += fmt::format("{}\"{}\"", i > 0 ? ", " : "", label(node));
    store_results(node, cycle[i], add_rejected_node(node, *this));
  }
  if (cycle.size() > most_named) members += fmt::format(" and {} more", cycle.size() - most_named);
  const proto::NodeProto& first = node_at(nodes, cycle.front());
  reading_->findings.invalid({.code = "cycle",
                              .node = label(first),
                              .op = first.op_type(),
                              .message = fmt::format("it depends on its own result, in a cycle of {}", members)});
}

void GraphReader::store_results(const proto::NodeProto& node, std::size_t position, const Values& results) {
  for (std::size_t i = 0; const std::string& name : node.output()) {
    const std::size_t result = i++;
    if (name.empty()) continue;
    Slot& slot = slots_.at(name);
    if (slot.producer != position) continue;  // Of two definitions, the first counts.
    slot.value = results.at(result);
    builder_->name(slot.value, name);
    if (!reading_->has_unknown_operators || slot.value.builder != builder_) continue;
    mark_behind_unknown_operators(builder_->graph(), is_behind_unknown_);
    if (is_behind_unknown_[slot.value.id.index]) Scope::declare(slot.value, declared_type(name));
  }
}

}  // namespace nir::onnx
