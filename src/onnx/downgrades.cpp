#include "src/onnx/downgrades.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <ranges>
#include <string_view>
#include <utility>

#include <nir/ops/structure.hpp>

#include "nir/fault.hpp"
#include "src/onnx/attributes.hpp"
#include "src/onnx/operator_rows.hpp"
#include "src/onnx/standard.hpp"
#include "src/onnx/upgrades.hpp"

namespace nir::onnx {
namespace {

using Integers = std::vector<std::int64_t>;
using proto::OpSchema;

// A node and its graph.
struct Site {
  const Graph* graph;
  const Node* node;

  bool has(std::size_t operand) const { return operand < node->inputs.size() && node->inputs[operand]; }
  const ValueInfo& operand(std::size_t position) const { return (*graph)[node->inputs.at(position)]; }

  std::optional<AttributeValue> attribute(std::string_view name) const {
    for (Attribute& attribute : node->op.all_attributes()) {
      if (attribute.name == name) return std::move(attribute.value);
    }
    return std::nullopt;
  }
  bool says(std::string_view name, const AttributeValue& value) const { return attribute(name) == value; }
};

bool always(Site /*site*/) { return true; }
bool has_more_results(Site site) { return site.node->outputs.size() > 1; }

bool broadcasts(Site site) {
  const Type& result = site.graph->type(site.node->outputs.front());
  return !result.extents() ||
         std::ranges::any_of(site.node->inputs, [&](ValueId operand) { return site.graph->type(operand) != result; });
}

// Dimensions of 1 after the axis make no difference.
bool leaves_out_last_axis(Site site) {
  const Dims dims = site.operand(0).type.shape.value_or(Dims());
  std::int64_t from_back = -1;
  for (const Dim& dim : std::views::reverse(dims)) {
    if (site.says("axis", from_back) || site.says("axis", from_back + std::ssize(dims))) return false;
    if (dim != 1) return true;
    --from_back;
  }
  return !site.says("axis", -1);
}

// Without `allowzero`, a 0 in Reshape's target copies the operand's dimension, which may come to the same.
bool needs_allowzero(Site site) {
  // A target with a -1 cannot have a 0.
  const ValueInfo& target = site.operand(1);
  if (target.contents && std::ranges::contains(*target.contents, Dim(-1))) return false;
  if (target.constant && !std::ranges::contains(target.constant->to_integers(), 0)) return false;
  const Dims from = site.operand(0).type.shape.value_or(Dims());
  const Shape& to = site.graph->type(site.node->outputs.front()).shape;
  for (std::size_t i = 0; to && i < to->size(); ++i) {
    const bool is_copied = i < from.size() && certainly_equal(from[i], (*to)[i]);
    if (!is_copied && (*to)[i].number().value_or(0) == 0) return true;
  }
  return !to;
}

bool may_split_unevenly(Site site) {
  const std::optional<Extents> first = site.graph->type(site.node->outputs.front()).extents();
  const bool is_even = first && first == site.graph->type(site.node->outputs.back()).extents();
  return site.attribute("num_outputs") && !is_even;
}

struct Novelty {
  std::string_view operators;
  std::int64_t since;
  bool (*is_used)(Site);
  std::string_view description;
};

// What later opsets added or changed without a trace in the operator's schema.
constexpr auto novelties = std::to_array<Novelty>({
    {"Max Mean Min Sum", 8, broadcasts, "broadcasting"},
    {"Scan", 9, always, "a Scan without a batch axis"},
    {"Dropout", 10, has_more_results, "a mask of bools"},
    {"Hardmax LogSoftmax Softmax", 13, leaves_out_last_axis, "working on one axis that is not the last"},
    {"DequantizeLinear QuantizeLinear", 13, [](Site site) { return site.operand(1).type.size() != 1; },
     "a scale for each channel"},
    {"BatchNormalization", 14, has_more_results, "this training mode"},
    {"RoiAlign", 16, [](Site site) { return site.says("coordinate_transformation_mode", "half_pixel"); }, "half_pixel"},
    {"Split", 18, may_split_unevenly, "a last part that may be shorter"},
    {"ScatterElements ScatterND", 18,
     [](Site site) { return site.says("reduction", "max") || site.says("reduction", "min"); }, "this reduction"},
    {"Pad", 19, [](Site site) { return site.says("mode", "wrap"); }, "wrapping"},
    {"Resize", 19, [](Site site) { return site.says("coordinate_transformation_mode", "half_pixel_symmetric"); },
     "half_pixel_symmetric"},
    {"DFT", 20, [](Site site) { return !site.has(2); }, "its default axis"},
    {"GridSample", 20, [](Site site) { return site.operand(0).type.shape.value_or(Dims()).size() != 4; },
     "a rank other than 4"},
    {"GroupNormalization", 21, always, "a scale for each channel"},
    {"LabelEncoder", 2, always, "a list of keys"},
});

std::optional<AttributeValue> as_attribute(const Tensor& operand, MovedAttribute::Holds holds) {
  if (operand.size() == 0) return std::nullopt;
  if (holds == MovedAttribute::Holds::integers) return operand.to_integers();
  if (holds != MovedAttribute::Holds::element) return operand.to_integers().front();
  const Tensor number = operand.as(ElementType::float32);
  if (number.as(operand.element_type()) != operand) return std::nullopt;
  return number.values<float>().front();
}

bool counts_axes_from_back(const Attribute& attribute) {
  if (attribute.name != "axis" && attribute.name != "axes") return false;
  const auto* one = std::get_if<std::int64_t>(&attribute.value);
  const Integers axes = one != nullptr ? Integers{*one} : std::get<Integers>(attribute.value);
  return std::ranges::any_of(axes, [](std::int64_t axis) { return axis < 0; });
}

// Whether every scale of a Resize is certainly 1 or more, or with `grows` false, 1 or less.
bool scales_only(Site site, bool grows) {
  const auto are_so = [&](ValueId scales) {
    const std::optional<Tensor>& known = (*site.graph)[scales].constant;
    return known &&
           std::ranges::all_of(known->to_reals(), [&](double scale) { return grows ? scale >= 1 : scale <= 1; });
  };
  const ValueId scales = site.node->inputs.at(2);
  const Node& source = site.graph->producer(scales);
  const bool was_upsample = site.node->provenance.opset != 0 && site.node->provenance.opset < 10;
  return are_so(scales) || (grows && was_upsample) ||
         (source.op.name() == (grows ? "Max" : "Min") && source.op.domain().empty() &&
          std::ranges::any_of(source.inputs, are_so));
}

// Upsample only enlarges. It and the first Resize round down where an axis grows, and up where it shrinks.
std::variant<Form, std::string> old_resize(Site site, std::int64_t version) {
  const auto is_old = [](const Attribute& stated) {
    return stated.name == "mode" || stated.name == "nearest_mode" || stated.name == "coordinate_transformation_mode";
  };
  if (!site.has(2) || site.has(3) || site.says("mode", "cubic") ||
      !site.says("coordinate_transformation_mode", "asymmetric") ||
      !std::ranges::all_of(site.node->op.attributes(), is_old)) {
    return "it takes only scales there, with asymmetric coordinates";
  }
  const bool grows = scales_only(site, true);
  if (site.says("mode", "nearest") && !(grows && site.says("nearest_mode", "floor")) &&
      !(scales_only(site, false) && site.says("nearest_mode", "ceil"))) {
    return "it rounds positions in another way there";
  }
  Form form{.operands = {site.node->inputs[0], site.node->inputs[2]},
            .attributes = {{"mode", *site.attribute("mode")}}};
  if (version == 10) return form;
  const std::optional<Tensor>& scales = site.operand(2).constant;
  if (!grows || (version < 9 && !scales)) return "Upsample cannot take these scales";
  form.op_type = "Upsample";
  if (version == 9) return form;
  form.operands.pop_back();
  form.attributes.push_back({"scales", std::vector<float>(std::from_range, scales->values<float>())});
  return form;
}

// Each step returns why the opset will not do, or nothing.
class Downgrade {
 public:
  using Objection = std::optional<std::string>;

  Downgrade(Site site, const OpSchema& schema, std::int64_t version)
      : site_(site),
        schema_(&schema),
        version_(version),
        form_{.operands = {site.node->inputs.begin(), site.node->inputs.end()}, .op_type = schema.Name()} {}

  std::variant<Form, std::string> run() {
    for (const auto step : {&Downgrade::check_novelties, &Downgrade::choose_attributes, &Downgrade::move_operands,
                            &Downgrade::adapt, &Downgrade::check_operands, &Downgrade::check_results}) {
      if (Objection objection = (this->*step)()) return std::move(*objection);
    }
    return std::move(form_);
  }

 private:
  std::string_view name() const { return site_.node->op.name(); }

  Objection check_novelties() {
    for (const Novelty& row : rows_for<novelties>(name())) {
      if (version_ < row.since && row.is_used(site_)) {
        return fmt::format("{} came with opset {}", row.description, row.since);
      }
    }
    return std::nullopt;
  }

  // Whether it says what the operator did without it. For Split and RoiAlign, the novelties have seen to that.
  bool is_implied(const Attribute& attribute) {
    if (attribute.name == "allowzero" && needs_allowzero(site_)) {
      form_.caveat = "it has no \"allowzero\" there, and so may fail on an empty tensor, or give it another shape";
      return !certainly_equal(site_.graph->type(site_.node->outputs.front()).size(), 0);
    }
    if (attribute.name == "dilations") return std::ranges::max(std::get<Integers>(attribute.value)) == 1;
    return attribute.name == "allowzero" || attribute.name == "num_outputs" || name() == "RoiAlign";
  }

  // An attribute is written if it differs from today's default or from that of the opset.
  Objection choose_attributes() {
    const std::vector<Attribute> stated = site_.node->op.attributes();
    ExternalData none;
    for (Attribute& attribute : site_.node->op.all_attributes()) {
      const bool is_stated = std::ranges::contains(stated, attribute.name, &Attribute::name);
      const auto known = schema_->attributes().find(attribute.name);
      if (known == schema_->attributes().end()) {
        if (is_stated && !is_implied(attribute)) return fmt::format("it has no attribute \"{}\" there", attribute.name);
        continue;
      }
      const proto::AttributeProto& fallback = known->second.default_value;
      if (is_stated || known->second.required ||
          (fallback.has_type() && read_attribute(fallback, none) != attribute.value)) {
        form_.attributes.push_back(std::move(attribute));
      }
    }
    return std::nullopt;
  }

  Objection move_operands() {
    for (const MovedAttribute& moved : moved_attributes(name(), version_)) {
      if (!site_.has(moved.position)) continue;
      const std::optional<Tensor>& constant = site_.operand(moved.position).constant;
      std::optional<AttributeValue> value = constant ? as_attribute(*constant, moved.holds) : std::nullopt;
      if (!value) return fmt::format("\"{}\" is an attribute there, which cannot hold this operand", moved.name);
      form_.attributes.push_back({.name = std::string(moved.name), .value = std::move(*value)});
      form_.operands[moved.position] = ValueId();
    }
    while (!form_.operands.empty() && is_omitted(form_.operands.back())) form_.operands.pop_back();
    form_.operands.resize(std::max(form_.operands.size(), static_cast<std::size_t>(schema_->min_input())));
    return std::nullopt;
  }

  Objection adapt() {
    if (name() == "Resize" && version_ < 13) {
      std::ranges::replace_if(form_.operands, is_omitted, Form::Operand(Tensor()));
    }
    if (name() == "Split" && version_ >= 18 && !site_.has(1) && !site_.attribute("num_outputs")) {
      form_.attributes.push_back({.name = "num_outputs", .value = std::ssize(site_.node->outputs)});
    }
    for (Attribute& attribute : form_.attributes) {
      if (name() == "GridSample" && version_ < 20 && attribute.name == "mode" && !site_.says("mode", "nearest")) {
        attribute.value = "bi" + std::get<std::string>(attribute.value);
      }
      if (schema_->domain().empty() && version_ < 11 && counts_axes_from_back(attribute)) {
        if (Objection objection = count_from_front(attribute.value)) return objection;
      }
    }
    return std::nullopt;
  }

  Objection count_from_front(AttributeValue& axes) const {
    const bool adds_axes = name() == "Unsqueeze" || name() == "OneHot";
    const Shape& shape = site_.graph->type((adds_axes ? site_.node->outputs : site_.node->inputs).front()).shape;
    if (!shape) return "negative axes came with opset 11, and the rank is unknown";
    const auto from_front = [&](std::int64_t axis) { return axis < 0 ? axis + std::ssize(*shape) : axis; };
    if (auto* list = std::get_if<Integers>(&axes)) {
      std::ranges::transform(*list, list->begin(), from_front);
      // The old shape inference of these two reads them in rising order.
      if (name() == "Squeeze" || name() == "Unsqueeze") std::ranges::sort(*list);
    } else {
      axes = from_front(std::get<std::int64_t>(axes));
    }
    return std::nullopt;
  }

  Objection check_operands() {
    if (std::ssize(form_.operands) > schema_->max_input()) {
      return fmt::format("it takes at most {} operands there", schema_->max_input());
    }
    for (std::size_t i = 0; i < form_.operands.size(); ++i) {
      const OpSchema::FormalParameter& parameter = parameter_at(schema_->inputs(), i);
      if (is_omitted(form_.operands[i]) && parameter.GetOption() == OpSchema::Single) {
        return fmt::format("the operand {} cannot be omitted there", parameter.GetName());
      }
      const auto* value = std::get_if<ValueId>(&form_.operands[i]);
      if (value == nullptr || !*value) continue;
      if (Objection objection = check_type(parameter, *value)) return objection;
    }
    return std::nullopt;
  }

  Objection check_results() {
    const std::vector<ValueId>& results = site_.node->outputs;
    if (std::ssize(results) > schema_->max_output()) {
      return fmt::format("it has at most {} results there", schema_->max_output());
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (Objection objection = check_type(parameter_at(schema_->outputs(), i), results[i])) return objection;
    }
    return std::nullopt;
  }

  Objection check_type(const OpSchema::FormalParameter& parameter, ValueId value) {
    const Type& type = site_.graph->type(value);
    if (!type.is_known()) return std::nullopt;
    if (!accepts(parameter, type)) return fmt::format("{} cannot be {} there", parameter.GetName(), type);
    if (!parameter.GetIsHomogeneous()) return std::nullopt;
    const ElementType shared = elements_.emplace(parameter.GetTypeStr(), type.element).first->second;
    if (shared != type.element) return fmt::format("{} must be of type {} there", parameter.GetName(), shared);
    return std::nullopt;
  }

  static bool is_omitted(const Form::Operand& operand) { return operand == Form::Operand(ValueId()); }

  Site site_;
  const OpSchema* schema_;
  std::int64_t version_;
  Form form_;
  std::map<std::string_view, ElementType> elements_;  // by type variable
};

}  // namespace

std::variant<Form, std::string> downgrade(const Graph& graph, const Node& node, std::int64_t version) {
  const std::string domain(node.op.domain());
  if (!is_standard_domain(domain)) {
    return Form{.operands = {node.inputs.begin(), node.inputs.end()}, .attributes = node.op.attributes()};
  }
  if (domain.empty() && node.op.name() == "Resize" && version < 11) return old_resize({&graph, &node}, version);
  const bool is_scatter = domain.empty() && node.op.name() == "ScatterElements" && version < 11;
  const OpSchema* schema = standard_schema(domain, is_scatter ? "Scatter" : std::string(node.op.name()), version);
  if (schema == nullptr) return fmt::format("the operator came with opset {}", node.op.schema().since);
  return Downgrade({.graph = &graph, .node = &node}, *schema, version).run();
}

}  // namespace nir::onnx
