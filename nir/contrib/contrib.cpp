#include "nir/contrib/contrib.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include <nir/ops/structure.hpp>

#include "nir/contrib/use.hpp"
#include "nir/splice.hpp"

namespace nir::contrib {
namespace {

// Names each node, so that a fault in it points to the file's node.
struct Naming {
  std::string label;

  std::optional<Values> operator()(Builder& builder, const Graph& /*graph*/, const Node& node,
                                   const Values& copies) const {
    if (node.op.is<op::Constant>()) return std::nullopt;
    Node named = node;
    named.name = fmt::format("{}/{}", label, node.name.empty() ? node.op.name() : node.name);
    return copy_node(builder, named, copies, {.rewrite = *this});
  }
};

Graph draft_body(const Function& function, Request request) {
  const Signature signature = Signature::parse(function.schema);
  while (!request.operands.empty() && !request.operands.back()) request.operands.pop_back();
  require(request.operands.size() <= signature.inputs.size(), Fault::unsupported,
          "nir knows {} of its operands, but it has {}", signature.inputs.size(), request.operands.size());
  std::vector<const Facts*> facts;
  for (const Value operand : request.operands) facts.push_back(operand ? &operand.info() : nullptr);
  Inference inference(Inference::Stage::building, facts, request.is_wanted.size());
  signature.check_counts(inference);
  signature.bind_types(inference);

  // Whoever catches a fault blames the file's node.
  Builder builder({.on_fault = [](const Error& error) {
    const Diagnostic& cause = error.diagnostics().front();
    throw Error(error.failure(), cause.code, cause.message);
  }});
  for (Value& operand : request.operands) {
    if (operand) operand = builder.input({}, operand.type());
  }
  Use use(signature, inference, std::move(request));
  const Values results = function.build(use);
  use.expect_no_other_attribute();
  for (std::size_t i = 0; i < inference.output_count(); ++i) {
    const ElementType element = inference.results()[i].type.element;
    if (!use.wants(i)) {
      builder.output({}, builder.constant(Tensor()));
    } else {
      builder.output({}, element == ElementType::unknown ? results.at(i) : converted(results.at(i), element));
    }
  }
  return builder.finish();
}

}  // namespace

const std::vector<Function>& functions() {
  static const std::vector<Function> all = [] {
    std::vector<Function> rows;
    for (const auto family : {attention_functions, block_functions, convolution_functions, decoder_functions,
                              normalization_functions, quantized_functions}) {
      rows.append_range(family());
    }
    return rows;
  }();
  return all;
}

const Function* find_function(std::string_view domain, std::string_view name) {
  const auto found = std::ranges::find_if(
      functions(), [&](const Function& row) { return row.schema.name == name && row.schema.domain == domain; });
  return found == functions().end() ? nullptr : &*found;
}

bool is_call(const Op& op) {
  const auto* call = op.as<op::Call>();
  return call != nullptr && !call->encoded.empty() && find_function(call->domain, call->name) != nullptr;
}

BodyRecipe body_of(const Function& function, Request request, std::string_view label) {
  return [draft = draft_body(function, std::move(request)), naming = Naming{std::string(label)}](Builder& scope,
                                                                                                 const Values& inputs) {
    return scope.splice(draft, inputs, {.drop_unused = true, .rewrite = naming});
  };
}

std::int64_t weights_per_byte(std::string_view domain, std::string_view name, std::size_t operand,
                              std::span<const Attribute> attributes) {
  const bool is_packed = ((name == "MatMulNBits" || name == "MatMulBnb4") && operand == 1) ||
                         (name == "GatherBlockQuantized" && operand == 0) ||
                         (name == "QMoE" && (operand == 2 || operand == 5 || operand == 8));
  if (domain != microsoft_domain || !is_packed) return 1;
  const auto stated = std::ranges::find(attributes, name == "QMoE" ? "expert_weight_bits" : "bits", &Attribute::name);
  if (stated == attributes.end()) return 2;
  const auto* bits = std::get_if<std::int64_t>(&stated->value);
  return bits != nullptr && (*bits == 2 || *bits == 4) ? 8 / *bits : 1;
}

}  // namespace nir::contrib
