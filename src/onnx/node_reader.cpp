#include "src/onnx/node_reader.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <nir/ops/qonnx.hpp>
#include <nir/ops/structure.hpp>

#include "nir/contrib/contrib.hpp"
#include "nir/fault.hpp"
#include "nir/rules/definition.hpp"
#include "src/onnx/attributes.hpp"
#include "src/onnx/draft.hpp"
#include "src/onnx/graph_reader.hpp"
#include "src/onnx/metadata.hpp"
#include "src/onnx/standard.hpp"
#include "src/onnx/unknown_operators.hpp"
#include "src/onnx/upgrades.hpp"
#include "src/onnx/weight_layouts.hpp"

namespace nir::onnx {
namespace {

// Where the number of results has a meaning, those that are left unnamed count too.
bool has_variadic_results(const Schema& schema) {
  const Signature::Count count = Definition::of(schema).signature.outputs.back().count;
  return count == Signature::Count::one_or_more || count == Signature::Count::any;
}

BodyRecipe body_recipe(const Argument& argument) {
  require(argument.value->has_g(), Fault::attribute, "the attribute \"{}\" must be a graph", argument.name);
  return [argument](Builder& scope, const Values& inputs) {
    const GraphReader& origin = *argument.origin;
    return GraphReader(origin.reading(), origin.frame(), scope, &origin).read_body(argument.value->g(), inputs);
  };
}

// QONNX's has had three names. Its tools do not ask for an import of any.
bool is_qonnx_domain(std::string_view domain) {
  return domain == op::qonnx::domain || domain == "finn.custom_op.general" || domain == "onnx.brevitas";
}

class NodeReader {
 public:
  NodeReader(const proto::NodeProto& node, const GraphReader& graph)
      : node_(&node),
        graph_(&graph),
        domain_(canonical_domain(node.domain())),
        options_{.name = graph.label(node), .outputs = static_cast<std::size_t>(std::max(node.output_size(), 1))} {
    for (const std::string& name : node.input()) add_operand(name);
  }

  Values read() {
    if (is_rejected_ || !find_version()) return add_rejected();
    try {
      require(node_->output_size() > 0, Fault::operands, "a node must have at least one result");
      require(!node_->op_type().empty(), Fault::attribute, "a node must name its operator");
      resolve_attributes();
      return add();
    } catch (const Error& error) {
      return graph_->builder().add_fault(error.at(options_.name, node_->op_type()), node_->op_type(), operands_,
                                         options_);
    }
  }

  Values add_rejected() const {
    return graph_->builder().add_node(op::Invalid{.name = node_->op_type()}, operands_, options_);
  }

 private:
  Findings& findings() const { return graph_->reading().findings; }

  Diagnostic diagnostic(std::string code, std::string message) const {
    return {.code = std::move(code), .node = options_.name, .op = node_->op_type(), .message = std::move(message)};
  }

  void add_operand(std::string_view name) {
    const std::optional<Value> value = graph_->find(name);
    operands_.push_back(value.value_or(Value()));
    if (value) return;
    findings().invalid(diagnostic("undefined-value", fmt::format("nothing defines its operand \"{}\"", name)));
    is_rejected_ = true;
  }

  bool find_version() {
    const Opsets& opsets = graph_->frame().opsets;
    const auto import = opsets.find(domain_);
    if (import == opsets.end() && is_qonnx_domain(domain_)) {
      findings().warn({.code = "missing-opset",
                       .message = fmt::format(
                           "no opset of the domain \"{}\" is imported, which only QONNX's tools allow", domain_)});
      version_ = 1;
      return true;
    }
    if (import == opsets.end() || import->second < 1) {
      findings().invalid(
          diagnostic("missing-opset", fmt::format("no opset of the domain \"{}\" is imported", domain_title(domain_))));
      return false;
    }
    version_ = import->second;
    options_.provenance.opset = static_cast<std::uint16_t>(std::min<std::int64_t>(version_, UINT16_MAX));
    if (const std::int64_t newest = newest_version(domain_).value_or(version_); version_ > newest) {
      findings().unsupported({.code = "newer-opset",
                              .message = fmt::format("opset {} of {} is newer than {}, the last that nir knows, so the "
                                                     "meaning of its operators may have changed",
                                                     version_, domain_title(domain_), newest)});
      findings().lose_authority();
    }
    return true;
  }

  void resolve_attributes() {
    const Frame& frame = graph_->frame();
    for (const proto::AttributeProto& attribute : node_->attribute()) {
      const std::string& reference = attribute.ref_attr_name();
      if (reference.empty()) {
        arguments_.push_back({.name = attribute.name(), .value = &attribute, .origin = graph_});
        continue;
      }
      require(frame.function != nullptr, Fault::attribute, R"(the attribute "{}" refers to "{}" outside a function)",
              attribute.name(), reference);
      const auto given = std::ranges::find(frame.arguments, reference, &Argument::name);
      if (given != frame.arguments.end()) {
        arguments_.push_back({.name = attribute.name(), .value = given->value, .origin = given->origin});
      }
    }
  }

  Values add() {
    const proto::FunctionProto* own = graph_->reading().function_of(*node_);
    const Schema* schema = domain_ == structural_domain ? nullptr : find_schema(domain_, successor(node_->op_type()));
    if (schema != nullptr && (own == nullptr || domain_.empty())) return add_struct(*schema);
    // As in onnxruntime, a function of the model's does not replace one of its operators.
    const contrib::Function* contributed = contrib::find_function(domain_, node_->op_type());
    if (own != nullptr && contributed == nullptr) return add_call(*own, false);
    if (is_qonnx_domain(domain_)) {
      schema = find_schema(op::qonnx::domain, node_->op_type() == "IntQuant" ? "Quant" : node_->op_type());
      if (schema != nullptr) return add_struct(*schema);
    }

    if (contributed != nullptr || is_standard_function(domain_, node_->op_type(), version_)) {
      // Its body may depend on the types, and whatever hides them has been reported.
      const auto is_hidden = [](Value operand) { return operand && !operand.type().is_known(); };
      if (std::ranges::any_of(operands_, is_hidden)) return add_opaque();
      return contributed != nullptr ? add_contributed(*contributed) : add_standard_call(detached(), version_);
    }
    report_unknown_operator(diagnostic({}, {}), domain_, version_, findings());
    return add_opaque();
  }

  Values add_standard_call(const proto::NodeProto& node, std::int64_t version) const {
    std::vector<Type> types;
    for (const Value operand : operands_) types.push_back(operand ? operand.type() : Type());
    return add_call(standard_function(node, version, types), true);
  }

  Values add_adopted(std::int64_t opset) const {
    proto::NodeProto node = detached();
    node.clear_domain();
    auto& attributes = *node.mutable_attribute();
    // The standard's CausalConvWithState has one spatial axis, and no attribute to say so.
    if (const auto axes = std::ranges::find(attributes, "ndim", &proto::AttributeProto::name);
        axes != attributes.end()) {
      require(axes->i() == 1, Fault::unsupported, "nir supports only ndim = 1");
      attributes.erase(axes);
    }
    return add_standard_call(node, opset);
  }

  std::int64_t channel_block() const {
    std::optional<std::int64_t>& block = graph_->reading().channel_block;
    if (block) return *block;
    block = native_channel_block();
    findings().warn(diagnostic("assumed-channel-block",
                               fmt::format("the file does not show for which processor its channels were put in "
                                           "blocks, so they are read as onnxruntime reads them on this one, in blocks "
                                           "of {}",
                                           *block)));
    return *block;
  }

  // A use that nir does not support stays in the graph as an unknown operator does.
  Values add_contributed(const contrib::Function& function) {
    if (domain_.empty()) {
      findings().warn(diagnostic("nonstandard-operator",
                                 "the standard has no such operator, so it is read as "
                                 "onnxruntime reads it"));
    }
    try {
      if (function.build == nullptr) return add_adopted(function.adopted_in);
      NodeOptions options = without_omitted_results();
      contrib::Request request{.operands = operands_};
      if (domain_ == contrib::nchwc_domain) request.channel_block = channel_block();
      for (const Argument& argument : arguments_) {
        request.attributes.emplace_back(std::string(argument.name),
                                        read_attribute(*argument.value, graph_->reading().external));
      }
      for (const std::string& name : node_->output()) request.is_wanted.push_back(!name.empty());
      request.is_wanted.resize(options.outputs);
      options.bodies = {contrib::body_of(function, std::move(request), options_.name)};
      return graph_->builder().add_node(as_call(), operands_, std::move(options));
    } catch (const Error& error) {
      if (error.failure() != Failure::unsupported) throw;
      findings().unsupported(diagnostic(error.diagnostics().front().code, error.diagnostics().front().message));
      return add_opaque();
    }
  }

  NodeOptions without_omitted_results() const {
    NodeOptions options = options_;
    while (options.outputs > 1 && node_->output(static_cast<int>(options.outputs - 1)).empty()) --options.outputs;
    return options;
  }

  // Some exporters give a float64 model float32 weights. That is a fault, but the function meant is not in doubt, and a
  // graph that holds it lets the rest be checked.
  Values with_widened_weights(const Schema& schema) const {
    Values operands = operands_;
    const Signature& signature = Definition::of(schema).signature;
    for (std::size_t i = 1; i < operands.size() && signature.input_at(i) != nullptr; ++i) {
      if (!operands[0] || !operands[i] || operands[0].info().type.element != ElementType::float64) continue;
      const std::string_view variable = signature.input_at(i)->variable;
      const std::optional<Tensor> weight = operands[i].info().constant;
      if (variable.empty() || variable != signature.input_at(0)->variable) continue;
      if (!weight || weight->element_type() != ElementType::float32) continue;
      findings().invalid(
          diagnostic("narrow-weights", fmt::format("operands 0 and {} must have one element type: {} and {}", i,
                                                   operands[0].type(), operands[i].type())));
      operands[i] = graph_->builder().constant(weight->as(ElementType::float64));
    }
    return operands;
  }

  Values add_struct(const Schema& schema) const {
    if (schema.name == node_->op_type() && version_ < schema.since) {
      const Diagnostic early = too_new(diagnostic({}, {}), schema.since, version_);
      // onnxruntime had this one before the standard did, and its optimizer writes it under any opset.
      if (schema.name != "LayerNormalization") throw Error(Failure::invalid, early.code, early.message);
      findings().warn(diagnostic("nonstandard-operator", early.message + ", so it is read as onnxruntime reads it"));
    }
    Draft draft{.builder = &graph_->builder(),
                .domain = std::string(schema.domain),
                .op_type = is_qonnx_domain(domain_) ? std::string(schema.name) : node_->op_type(),
                .version = version_,
                .inputs = with_widened_weights(schema),
                .options = has_variadic_results(schema) ? options_ : without_omitted_results()};
    const std::vector<std::string_view> bodies = words(schema.bodies);
    for (const std::string_view name : bodies) {
      const auto body = std::ranges::find(arguments_, name, &Argument::name);
      require(body != arguments_.end(), Fault::attribute, "the attribute \"{}\" is missing", name);
      draft.options.bodies.push_back(body_recipe(*body));
    }
    for (const Argument& argument : arguments_) {
      if (std::ranges::contains(bodies, argument.name)) continue;
      draft.set(std::string(argument.name), read_attribute(*argument.value, graph_->reading().external));
    }
    upgrade(draft);
    return draft.finish();
  }

  // For a domain that the function does not import, the version of its caller holds. So it does for all domains where
  // the standard pastes the node's graph into its function, since that graph is written in the caller's.
  Frame enter(const proto::FunctionProto& function, bool is_standard) const {
    for (const Frame* frame = &graph_->frame(); frame != nullptr; frame = frame->caller) {
      if (frame->function != &function) continue;
      throw Error(Failure::invalid, "recursive-function", fmt::format("the function {} calls itself", function.name()));
    }
    const bool holds_graph = is_standard && has_graphs(*node_);
    Frame frame{.opsets = holds_graph ? Opsets() : read_opsets(function.opset_import()),
                .caller = &graph_->frame(),
                .function = &function,
                .arguments = arguments_,
                .label = options_.name,
                .is_standard = is_standard};
    frame.opsets.insert(graph_->frame().opsets.begin(), graph_->frame().opsets.end());
    for (const Argument& argument : arguments_) {
      require(is_standard || std::ranges::contains(function.attribute(), argument.name) ||
                  std::ranges::contains(function.attribute_proto(), argument.name, &proto::AttributeProto::name),
              Fault::attribute, "the function has no attribute \"{}\"", argument.name);
    }
    // Defaults come last, where they are found only if the node says nothing.
    for (const proto::AttributeProto& fallback : function.attribute_proto()) {
      frame.arguments.push_back({.name = fallback.name(), .value = &fallback, .origin = graph_});
    }
    return frame;
  }

  Values add_call(const proto::FunctionProto& function, bool is_standard) const {
    require(std::ssize(operands_) <= function.input_size(), Fault::operands,
            "the node has {} operands, but its function has {}", operands_.size(), function.input_size());
    const Frame frame = enter(function, is_standard);
    NodeOptions options = without_omitted_results();
    options.bodies = {[&](Builder& scope, const Values& inputs) {
      Values operands = operands_;
      for (auto input = inputs.begin(); Value& operand : operands) {
        if (operand) operand = *input++;
      }
      // The standard pastes a node's graph into its function, with the names that it takes from around the node.
      GraphReader body(graph_->reading(), frame, scope, is_standard ? graph_ : nullptr);
      return body.read_function(operands, *node_);
    }};
    return graph_->builder().add_node(as_call(), operands_, std::move(options));
  }

  op::Call as_call() const {
    return {
        .domain = domain_, .name = node_->op_type(), .version = version_, .encoded = detached().SerializeAsString()};
  }

  // What its graphs capture follows its own operands, so that it stays alive and in order.
  Values add_opaque() {
    graph_->reading().has_unknown_operators = true;
    const proto::NodeProto node = detached();
    op::Opaque opaque{
        .domain = domain_, .name = node_->op_type(), .version = version_, .encoded = node.SerializeAsString()};
    for (const std::string& name : node_->output()) opaque.results.push_back(graph_->declared_type(name));
    for (const std::string_view name : captured_names(node)) add_operand(name);
    return graph_->builder().add_node(opaque, operands_, options_);
  }

  // The node apart from its file: with its attributes in full, and of the names only whether there is one.
  proto::NodeProto detached() const {
    proto::NodeProto node;
    node.set_domain(domain_);
    node.set_op_type(node_->op_type());
    if (node_->has_overload()) node.set_overload(node_->overload());
    for (const Value operand : operands_) node.add_input(operand ? "_" : "");
    for (const std::string& name : node_->output()) node.add_output(name.empty() ? "" : "_");
    for (const Argument& argument : arguments_) {
      proto::AttributeProto& attribute = *node.add_attribute();
      attribute = *argument.value;
      attribute.set_name(argument.name);
      embed_external_data(attribute, graph_->reading().external);
    }
    return node;
  }

  const proto::NodeProto* node_;
  const GraphReader* graph_;
  std::string domain_;
  NodeOptions options_;
  std::int64_t version_ = 0;
  Values operands_;
  std::vector<Argument> arguments_;
  bool is_rejected_ = false;
};

}  // namespace

Values read_node(const proto::NodeProto& node, const GraphReader& graph) { return NodeReader(node, graph).read(); }

Values add_rejected_node(const proto::NodeProto& node, const GraphReader& graph) {
  return NodeReader(node, graph).add_rejected();
}

}  // namespace nir::onnx
