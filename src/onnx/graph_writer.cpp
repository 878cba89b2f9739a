#include "src/onnx/graph_writer.hpp"

#include <algorithm>
#include <ranges>

#include <boost/container_hash/hash.hpp>
#include <nir/ops/qonnx.hpp>

#include "nir/contrib/contrib.hpp"
#include "nir/fault.hpp"
#include "nir/rules/definition.hpp"
#include "src/onnx/attributes.hpp"
#include "src/onnx/captures.hpp"
#include "src/onnx/old_softmax.hpp"
#include "src/onnx/standard.hpp"
#include "src/onnx/tensors.hpp"
#include "src/onnx/types.hpp"

namespace nir::onnx {
namespace {

void declare(proto::ValueInfoProto& message, const std::string& name, const Type& type) {
  message.set_name(name);
  if (type.is_known()) write_type(type, *message.mutable_type());
}

// The inferred type, under the names that the file gave its dimensions, and with what only the file could tell.
Type output_type(Type inferred, const Type& declared) {
  if (!inferred.is_known()) return declared;
  if (inferred.kind != declared.kind || contradicts(inferred, declared)) return inferred;
  if (inferred.inner) inferred.inner = std::make_shared<const Type>(output_type(*inferred.inner, *declared.inner));
  if (!inferred.shape) inferred.shape = declared.shape;
  for (std::size_t i = 0; declared.shape && i < declared.shape->size(); ++i) {
    Dim& dim = (*inferred.shape)[i];
    if (!dim.is_number() && !(*declared.shape)[i].is_unknown()) dim = (*declared.shape)[i];
  }
  return inferred;
}

// A node that was made by a program, and not read from a file, has nothing encoded.
proto::NodeProto decoded_node(const Node& node, const std::string& encoded) {
  proto::NodeProto message;
  require(message.ParseFromString(encoded), Fault::unsupported, "{} comes from another format", node.op.name());
  while (encoded.empty() && message.input_size() < std::ssize(node.inputs)) message.add_input();
  return message;
}

}  // namespace

std::string UniqueNames::claim(const std::string& wish) {
  std::string name = wish;
  while (!hashes_.insert(boost::hash_value(name)).second) {
    name = fmt::format("{}_{}", wish, ++last_numbers_.try_emplace(wish, 1).first->second);
  }
  return name;
}

GraphWriter::GraphWriter(Writing& writing, Namespace& names, const Graph& graph, proto::GraphProto& message,
                         std::string_view prefix)
    : writing_(&writing),
      namespace_(&names),
      graph_(&graph),
      message_(&message),
      prefix_(prefix),
      names_(graph.values().size()) {}

void GraphWriter::write_main(const std::map<std::string, Tensor>& input_defaults) {
  namespace_->values.reserve(graph_->values().size());
  namespace_->nodes.reserve(graph_->nodes().size());
  boost::unordered_flat_map<std::string, ValueId> interface(graph_->inputs().size() + graph_->outputs().size());
  const auto expose = [&](const std::string& name, ValueId value) {
    const auto [entry, is_new] = interface.emplace(name, value);
    if (name.empty() || entry->second != value) {
      throw Error(Failure::invalid, "duplicate-value",
                  fmt::format("each input and output needs a name of its own, and \"{}\" is none", name));
    }
    if (is_new) namespace_->values.claim(name);
  };
  for (const ValueId input : graph_->inputs()) {
    const std::string& name = names_[input.index] = graph_->name(input);
    expose(name, input);
    declare(*message_->add_input(), name, graph_->type(input));
    if (input_defaults.contains(name)) add_initializer(input_defaults.at(name), name);
  }
  Names outputs;
  for (const Output& output : graph_->outputs()) {
    expose(outputs.emplace_back(output.name), output.value);
    declare(*message_->add_output(), output.name, output_type(graph_->type(output.value), output.declared));
  }
  write_nodes(outputs);
}

void GraphWriter::bind(std::span<const ValueId> values, const Names& names) {
  for (std::size_t i = 0; i < values.size(); ++i) names_[values[i].index] = names.at(i);
}

GraphWriter::Names GraphWriter::claim_names(std::span<const ValueId> values) {
  Names names;
  for (const ValueId value : values) {
    const Names& own = (*graph_)[value].names;
    names.push_back(namespace_->values.claim(own.empty() ? "t" : own.front()));
  }
  return names;
}

// A weight is written when it is first used, since one that has become an attribute is not needed.
const std::string& GraphWriter::name_of(ValueId value) {
  std::string& name = names_[value.index];
  if (!name.empty()) return name;
  const Node& producer = graph_->producer(value);
  const auto* constant = producer.op.as<op::Constant>();
  const Names& own = (*graph_)[value].names;
  if (constant != nullptr && producer.name.empty()) {
    return name = add_weight(constant->value, own.empty() ? "c" : own.front());
  }
  return name = claim_names({&value, 1}).front();
}

GraphWriter::Names GraphWriter::names_of(const std::vector<ValueId>& values) {
  Names names;
  for (const ValueId value : values) names.push_back(value ? name_of(value) : "");
  return names;
}

std::string GraphWriter::add_weight(const Tensor& tensor, const std::string& wish) {
  std::string name = namespace_->values.claim(wish);
  if (namespace_->is_function) {  // which has no initializers
    proto::NodeProto& node = *message_->add_node();
    node.set_op_type("Constant");
    node.add_output(name);
    write_attribute({.name = "value", .value = tensor}, *node.add_attribute());
  } else {
    add_initializer(tensor, name);
  }
  return name;
}

void GraphWriter::add_initializer(const Tensor& tensor, const std::string& name) {
  proto::TensorProto& weight = *message_->add_initializer();
  weight.set_name(name);
  writing_->weights.emplace_back(&weight, tensor);
}

void GraphWriter::write_nodes(const Names& outputs) {
  const std::vector<ValueId> values = graph_->output_values();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Node& producer = graph_->producer(values[i]);
    const bool is_weight = producer.op.is<op::Constant>() && producer.name.empty();
    if (!is_weight && names_[values[i].index].empty()) names_[values[i].index] = outputs[i];
  }
  const std::vector<bool> is_wrapping = softmax_wrappings(*graph_, writing_->opsets.at(""));
  for (std::size_t i = 0; i < is_wrapping.size(); ++i) {
    if (!is_wrapping[i]) write_node(graph_->nodes()[i]);
  }
  NameSet written;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (name_of(values[i]) != outputs[i] && written.insert(outputs[i]).second) write_identity(values[i], outputs[i]);
  }
}

void GraphWriter::write_node(const Node& node) {
  if (node.op.is<op::Input>() || node.op.is<op::Capture>()) return;
  if (node.op.is<op::Invalid>()) {
    throw Error(Failure::invalid, "invalid-node", "a rejected node cannot be written")
        .at(graph_->label(node), node.op.name());
  }
  if (node.op.is<op::Constant>() && node.name.empty()) {
    if (!(*graph_)[node.outputs.front()].names.empty()) name_of(node.outputs.front());
  } else if (const auto* call = node.op.as<op::Call>()) {
    write_call(node, *call);
  } else if (const auto* opaque = node.op.as<op::Opaque>()) {
    write_encoded(node, decoded_node(node, opaque->encoded));
    for (const ValueId result : node.outputs) {
      if (graph_->type(result).is_known()) declare(*message_->add_value_info(), name_of(result), graph_->type(result));
    }
  } else if (const std::optional<Node> old = old_softmax(*graph_, node, writing_->opsets.at(""))) {
    write_struct(*old, {.operands = {old->inputs.front()}, .attributes = old->op.all_attributes()});
  } else {
    write_struct(node, form_of(node).value_or(Form()));
  }
}

void GraphWriter::write_identity(ValueId value, const std::string& name) {
  form_of({.op = Op::make(*find_schema("", "Identity")), .inputs = {value}, .outputs = {value}});
  proto::NodeProto& node = *message_->add_node();
  node.set_op_type("Identity");
  node.add_input(names_[value.index]);
  node.add_output(name);
}

std::optional<Form> GraphWriter::form_of(const Node& node) {
  const std::string domain(node.op.domain());
  // QONNX's second Trunc has an operand more, and its other operators have not changed.
  if (node.op.is<op::qonnx::Trunc>()) writing_->opsets[domain] = node.inputs.size() > 5 ? 2 : 1;
  const std::int64_t version = writing_->opsets.emplace(domain, 1).first->second;
  std::variant<Form, std::string> form = downgrade(*graph_, node, version);
  if (auto* fitting = std::get_if<Form>(&form)) {
    if (fitting->caveat.empty()) return std::move(*fitting);
    if (writing_->takes_caveats) {
      writing_->caveats.push_back({Severity::warning, "opset-differs", graph_->label(node), std::string(node.op.name()),
                                   fmt::format("in opset {}, {}", version, fitting->caveat)});
      return std::move(*fitting);
    }
    form = std::string(fitting->caveat);
  }

  writing_->misfits.push_back({.code = "opset-cannot-express",
                               .node = graph_->label(node),
                               .op = std::string(node.op.name()),
                               .message = fmt::format("opset {} of {} cannot express it: {}", version,
                                                      domain_title(domain), std::get<std::string>(form))});
  for (std::int64_t later = version + 1; later <= newest_version(domain); ++later) {
    form = downgrade(*graph_, node, later);
    if (!std::holds_alternative<Form>(form) || !std::get<Form>(form).caveat.empty()) continue;
    writing_->needed[domain] = std::max(writing_->needed[domain], later);
    break;
  }
  return std::nullopt;
}

void GraphWriter::write_struct(const Node& node, const Form& form) {
  Names inputs;
  for (const Form::Operand& operand : form.operands) {
    const auto* value = std::get_if<ValueId>(&operand);
    inputs.push_back(value != nullptr ? names_of({*value}).front() : add_weight(std::get<Tensor>(operand), "empty"));
  }
  for (const Body& body : node.bodies) names_of(body.captured);
  proto::NodeProto& message = append(node, inputs);
  if (!form.op_type.empty()) message.set_op_type(form.op_type);
  for (const Attribute& attribute : form.attributes) {
    proto::AttributeProto& stored = *message.add_attribute();
    if (node.op.is<op::Constant>() && !namespace_->is_function) {
      stored.set_name(attribute.name);
      stored.set_type(proto::AttributeProto::TENSOR);
      writing_->weights.emplace_back(stored.mutable_t(), std::get<Tensor>(attribute.value));
    } else {
      write_attribute(attribute, stored);
    }
  }
  for (std::size_t i = 0; const std::string_view name : words(node.op.schema().bodies)) {
    proto::AttributeProto& stored = *message.add_attribute();
    stored.set_name(name);
    stored.set_type(proto::AttributeProto::GRAPH);
    stored.mutable_g()->set_name(name);
    write_body(node.bodies[i++], *stored.mutable_g());
  }
}

void GraphWriter::write_body(const Body& body, proto::GraphProto& message) {
  const Graph& graph = *body.graph;
  GraphWriter writer(*writing_, *namespace_, graph, message, prefix_);
  writer.bind(graph.captures(), names_of(body.captured));
  for (const ValueId input : graph.inputs()) declare(*message.add_input(), writer.name_of(input), graph.type(input));
  const Names outputs = writer.claim_names(graph.output_values());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    declare(*message.add_output(), outputs[i], graph.type(graph.outputs()[i].value));
  }
  writer.write_nodes(outputs);
}

// A call stays one unless the opset gives its operator another meaning, or its graphs lean on names around it.
void GraphWriter::write_call(const Node& node, const op::Call& call) {
  proto::NodeProto encoded = decoded_node(node, call.encoded);
  const std::int64_t version =
      writing_->opsets.emplace(call.domain, std::max<std::int64_t>(call.version, 1)).first->second;
  const proto::OpSchema* original = standard_schema(call.domain, call.name, call.version);
  const bool is_standard = is_standard_function(call.domain, call.name, call.version);
  if (contrib::is_call(node.op) ||
      (is_standard && standard_schema(call.domain, call.name, version) == original && !has_graphs(encoded))) {
    write_encoded(node, std::move(encoded));
  } else if (is_standard || !node.bodies.front().captured.empty()) {
    write_inline(node);
  } else {
    const Names inputs = present_operands(node);
    const std::string function = write_function(node, call);
    append(node, inputs).set_op_type(function);
  }
}

GraphWriter::Names GraphWriter::present_operands(const Node& node) {
  Names names = names_of(node.inputs);
  std::erase(names, "");
  return names;
}

void GraphWriter::write_inline(const Node& node) {
  const Body& body = node.bodies.front();
  GraphWriter writer(*writing_, *namespace_, *body.graph, *message_, prefix_);
  writer.bind(body.graph->inputs(), present_operands(node));
  writer.bind(body.graph->captures(), names_of(body.captured));
  const std::size_t earlier = writing_->misfits.size();
  writer.write_nodes(names_of(node.outputs));
  // The file has the call, and not the nodes of a standard function.
  for (Diagnostic& misfit : writing_->misfits | std::views::drop(earlier)) {
    misfit.message = fmt::format("it is made of {}, and {}", misfit.op, misfit.message);
    misfit.node = graph_->label(node);
    misfit.op = node.op.name();
  }
}

// The body has the call's attributes filled in, so calls that differ in them get a function each.
std::string GraphWriter::write_function(const Node& node, const op::Call& call) {
  const Graph& body = *node.bodies.front().graph;
  const std::string prefix = node.name + '/';
  Namespace names{.is_function = true};
  proto::GraphProto message;
  GraphWriter writer(*writing_, names, body, message, prefix);

  proto::FunctionProto function;
  function.set_domain(call.domain);
  function.set_name(call.name);
  for (const ValueId input : body.inputs()) function.add_input(writer.name_of(input));
  Names outputs = writer.claim_names(body.output_values());
  outputs.resize(node.outputs.size());
  function.mutable_output()->Assign(outputs.begin(), outputs.end());
  writer.write_nodes(outputs);
  function.mutable_node()->Swap(message.mutable_node());
  function.mutable_value_info()->Swap(message.mutable_value_info());

  const auto [entry, is_new] = writing_->functions.try_emplace(function.SerializeAsString(), std::move(function));
  if (is_new) entry->second.set_name(writing_->function_names.claim(call.name));
  return entry->second.name();
}

void GraphWriter::write_encoded(const Node& node, proto::NodeProto encoded) {
  Names inputs = names_of(node.inputs);
  const auto own_inputs = static_cast<std::size_t>(encoded.input_size());
  Renaming renaming;
  for (std::size_t i = own_inputs; const std::string_view name : captured_names(encoded)) {
    renaming.emplace(name, i < inputs.size() ? inputs[i] : "");
    ++i;
  }
  rename_captures(encoded, renaming);
  inputs.resize(own_inputs);

  proto::NodeProto& message = append(node, inputs);
  if (encoded.has_overload()) message.set_overload(encoded.overload());
  *message.mutable_attribute() = encoded.attribute();
  for (int i = 0; i < std::min(encoded.output_size(), message.output_size()); ++i) {
    if (encoded.output(i).empty()) message.set_output(i, "");
  }
}

proto::NodeProto& GraphWriter::append(const Node& node, const Names& inputs) {
  proto::NodeProto& message = *message_->add_node();
  message.set_op_type(node.op.name());
  if (!node.op.domain().empty()) message.set_domain(node.op.domain());
  const std::string name = node.name.substr(node.name.starts_with(prefix_) ? prefix_.size() : 0);
  if (!name.empty()) message.set_name(namespace_->nodes.claim(name));
  message.mutable_input()->Assign(inputs.begin(), inputs.end());
  for (const ValueId result : node.outputs) message.add_output(name_of(result));
  return message;
}

}  // namespace nir::onnx
