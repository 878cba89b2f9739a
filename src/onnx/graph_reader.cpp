#include "src/onnx/graph_reader.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <nir/limits.hpp>
#include <nir/ops/structure.hpp>

#include "nir/fault.hpp"
#include "src/onnx/attributes.hpp"
#include "src/onnx/node_reader.hpp"
#include "src/onnx/tensors.hpp"
#include "src/onnx/types.hpp"

namespace nir::onnx {
namespace {

using Names = std::set<std::string_view>;

Names weight_names(const proto::GraphProto& graph) {
  Names names;
  for (const proto::TensorProto& weight : graph.initializer()) names.insert(weight.name());
  for (const proto::SparseTensorProto& weight : graph.sparse_initializer()) names.insert(weight.values().name());
  return names;
}

// An input that has an initializer is a weight.
std::vector<const proto::ValueInfoProto*> true_inputs(const proto::GraphProto& graph) {
  const Names weights = weight_names(graph);
  std::vector<const proto::ValueInfoProto*> inputs;
  for (const proto::ValueInfoProto& input : graph.input()) {
    if (!weights.contains(input.name())) inputs.push_back(&input);
  }
  return inputs;
}

void add_free_names(const proto::GraphProto& graph, Names& free) {
  Names own = weight_names(graph);
  for (const proto::ValueInfoProto& input : graph.input()) own.insert(input.name());
  for (const proto::NodeProto& node : graph.node()) own.insert(node.output().begin(), node.output().end());
  const auto use = [&](std::string_view name) {
    if (!name.empty() && !own.contains(name)) free.insert(name);
  };
  for (const proto::NodeProto& node : graph.node()) {
    std::ranges::for_each(node.input(), use);
    std::ranges::for_each(captured_names(node), use);
  }
  for (const proto::ValueInfoProto& output : graph.output()) use(output.name());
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

Opsets read_opsets(const Repeated<proto::OperatorSetIdProto>& imports) {
  Opsets opsets;
  for (const proto::OperatorSetIdProto& import : imports) {
    std::int64_t& version = opsets[canonical_domain(import.domain())];
    version = std::max(version, import.version());
  }
  return opsets;
}

std::vector<std::string_view> captured_names(const proto::NodeProto& node) {
  Names names;
  for (const proto::AttributeProto& attribute : node.attribute()) {
    for_each_graph(attribute, [&](const proto::GraphProto& graph) { add_free_names(graph, names); });
  }
  return {names.begin(), names.end()};
}

void GraphReader::read_main(const proto::GraphProto& graph) {
  for (const proto::ValueInfoProto* input : true_inputs(graph)) read_input(*input);
  read_weights_and_nodes(graph);
  Names outputs;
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
  const std::vector<const proto::ValueInfoProto*> parameters = true_inputs(graph);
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
  const auto result = std::ranges::find_if(node.output(), [](const std::string& name) { return !name.empty(); });
  const std::string& fallback = result == node.output().end() ? node.op_type() : *result;
  const std::string& name = node.name().empty() ? fallback : node.name();
  return frame_->function != nullptr ? fmt::format("{}/{}", frame_->label, name) : name;
}

void GraphReader::define(std::string_view name, Value value) {
  if (slots_.emplace(name, Slot{.value = value}).second) return;
  reading_->findings.invalid(
      {.code = "duplicate-value", .message = fmt::format("two inputs or weights are named \"{}\"", name)});
}

void GraphReader::declare(const Repeated<proto::ValueInfoProto>& values) {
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
  define(input.name(), builder_->input(input.name(), std::move(type)));
}

template <class Message>
void GraphReader::read_weight(const std::string& name, const Message& message) {
  Value value;
  try {
    value = builder_->constant(read_tensor(message, reading_->external));
  } catch (const Error& error) {
    reading_->findings.fault(error.at(name, "initializer"));
    value = builder_->add(op::Invalid{.name = "Constant"}, {}, name);
  }
  builder_->name(value, name);
  define(name, value);
}

void GraphReader::read_weights_and_nodes(const proto::GraphProto& graph) {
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

void GraphReader::compare(const proto::ValueInfoProto& declaration, Value value, bool is_output) const {
  const Type declared = read_type(declaration.type());
  if (!contradicts(declared, value.info().type)) return;
  const Node& producer = builder_->graph().producer(value.id);
  Diagnostic diagnostic{
      .code = "declared-type-mismatch",
      .node = builder_->graph().label(producer),
      .op = std::string(producer.op.name()),
      .message = fmt::format("the {} \"{}\" is declared as {}, but is {}", is_output ? "output" : "value",
                             declaration.name(), declared, value.info().type)};
  if (is_output && contradicts(without_symbols(declared), value.info().type)) {
    reading_->findings.fault(Error(Failure::invalid, {std::move(diagnostic)}));
  } else {
    reading_->findings.warn(std::move(diagnostic));
  }
}

void GraphReader::read_nodes(const Nodes& nodes) {
  const auto count = static_cast<std::size_t>(nodes.size());
  if (count > reading_->nodes_left) throw ExpandsTooFar();
  reading_->nodes_left -= count;

  reserve_results(nodes);
  const std::vector<Dependency> edges = dependencies(nodes);
  if (std::ranges::any_of(edges, [](const Dependency& edge) { return edge.first <= edge.second; })) {
    read_out_of_order(nodes, edges);
    return;
  }
  for (std::size_t i = 0; const proto::NodeProto& node : nodes) store_results(nodes, i++, read_node(node, *this));
}

void GraphReader::reserve_results(const Nodes& nodes) {
  slots_.reserve(slots_.size() + static_cast<std::size_t>(nodes.size()));
  for (std::size_t i = 0; const proto::NodeProto& node : nodes) {
    for (const std::string& name : node.output()) {
      if (name.empty() || slots_.emplace(name, Slot{.producer = i}).second) continue;
      reading_->findings.invalid({.code = "duplicate-value",
                                  .node = label(node),
                                  .op = node.op_type(),
                                  .message = fmt::format("the value \"{}\" is defined twice", name)});
    }
    ++i;
  }
}

std::vector<Dependency> GraphReader::dependencies(const Nodes& nodes) const {
  std::vector<Dependency> edges;
  for (std::size_t i = 0; const proto::NodeProto& node : nodes) {
    const auto use = [&](std::string_view name) {
      const auto slot = slots_.find(name);
      if (slot != slots_.end() && slot->second.producer != Slot::given) edges.emplace_back(i, slot->second.producer);
    };
    std::ranges::for_each(node.input(), use);
    std::ranges::for_each(captured_names(node), use);
    ++i;
  }
  return edges;
}

void GraphReader::read_out_of_order(const Nodes& nodes, const std::vector<Dependency>& dependencies) {
  const auto count = static_cast<std::size_t>(nodes.size());
  std::vector<bool> reads_itself(count);
  for (const auto& [user, producer] : dependencies) {
    if (user == producer) reads_itself[user] = true;
  }
  bool has_cycle = false;
  for (const std::vector<std::size_t>& group : order_nodes(count, dependencies)) {
    if (group.size() == 1 && !reads_itself[group.front()]) {
      store_results(nodes, group.front(), read_node(nodes[static_cast<int>(group.front())], *this));
    } else {
      reject_cycle(nodes, group);
      has_cycle = true;
    }
  }
  if (has_cycle) return;
  const auto& [user, producer] =
      *std::ranges::find_if(dependencies, [](auto edge) { return edge.first < edge.second; });
  const proto::NodeProto& early = nodes[static_cast<int>(user)];
  reading_->findings.warn({.code = "unsorted-nodes",
                           .node = label(early),
                           .op = early.op_type(),
                           .message = fmt::format("nodes must be in topological order, but it comes before \"{}\", "
                                                  "whose result it reads",
                                                  label(nodes[static_cast<int>(producer)]))});
}

void GraphReader::reject_cycle(const Nodes& nodes, const std::vector<std::size_t>& cycle) {
  constexpr std::size_t most_named = 8;
  std::string members;
  for (std::size_t i = 0; i < cycle.size(); ++i) {
    const proto::NodeProto& node = nodes[static_cast<int>(cycle[i])];
    if (i < most_named) members += fmt::format("{}\"{}\"", i > 0 ? ", " : "", label(node));
    store_results(nodes, cycle[i], add_rejected_node(node, *this));
  }
  if (cycle.size() > most_named) members += fmt::format(" and {} more", cycle.size() - most_named);
  const proto::NodeProto& first = nodes[static_cast<int>(cycle.front())];
  reading_->findings.invalid({.code = "cycle",
                              .node = label(first),
                              .op = first.op_type(),
                              .message = fmt::format("it depends on its own result, in a cycle of {}", members)});
}

void GraphReader::store_results(const Nodes& nodes, std::size_t position, const Values& results) {
  for (std::size_t i = 0; const std::string& name : nodes[static_cast<int>(position)].output()) {
    const std::size_t result = i++;
    if (name.empty()) continue;
    Slot& slot = slots_.at(name);
    if (slot.producer != position) continue;  // Of two definitions, the first counts.
    slot.value = results.at(result);
    builder_->name(slot.value, name);
  }
}

}  // namespace nir::onnx
