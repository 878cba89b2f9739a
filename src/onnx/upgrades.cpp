#include "src/onnx/upgrades.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <string>

#include <nir/ops/control.hpp>

#include "src/onnx/draft.hpp"
#include "src/onnx/operator_rows.hpp"
#include "src/onnx/standard.hpp"

namespace nir::onnx {
namespace {

using Integer = std::int64_t;
using Integers = std::vector<std::int64_t>;
using Holds = MovedAttribute::Holds;

std::optional<Integer> rank_of(Value value) {
  const Shape& shape = value.info().type.shape;
  return shape ? std::optional(std::ssize(*shape)) : std::nullopt;
}

Integer known_rank(const Draft& node, std::size_t position) {
  const std::optional<Integer> rank = rank_of(node.input(position));
  if (!rank) {
    reject(Fault::unsupported, "its meaning in opset {} depends on the rank of operand {}, which is unknown",
           node.version, position + 1);
  }
  return *rank;
}

// Runs the node on a matrix whose rows begin at `axis`, and gives its result the operand's shape again.
void work_on_matrix(Draft& node, Integer axis) {
  const Value shape = node.add("Shape", {node.input(0)});
  node.inputs[0] = node.add("Flatten", {node.input(0)}, {{"axis", axis}});
  node.adapt_results = [&node, shape](Values& results) {
    results[0] = node.add("Reshape", {results[0], shape}, {{"allowzero", 1}});
  };
}

// Appends dimensions of 1 to the second operand, so that broadcasting puts its first at `axis` of the first operand.
void align_second_operand(Draft& node, Integer axis) {
  const Integer rank = known_rank(node, 0);
  const Integer own_rank = known_rank(node, 1);
  const Integer start = axis < 0 ? axis + rank : axis;
  require(start >= 0 && start <= rank - own_rank, Fault::shape, "{} does not fit into {} at axis {}",
          node.input(1).type(), node.input(0).type(), axis);
  Integers axes(static_cast<std::size_t>(rank - own_rank - start));
  std::ranges::iota(axes, own_rank);
  if (!axes.empty()) node.inputs[1] = node.add("Unsqueeze", {node.input(1), node.integers(axes)});
}

void refuse(Draft& node) {
  reject(Fault::unsupported, "the form that {} had in opset {} is not supported", node.op_type, node.version);
}

void broadcast_at_axis(Draft& node) {
  const bool broadcasts = node.take<Integer>("broadcast").value_or(0) != 0;
  const std::optional<Integer> axis = node.take<Integer>("axis");
  if (broadcasts && axis && node.input(1).type().size() != 1) align_second_operand(node, *axis);
}

void slope_per_channel(Draft& node) {
  if (rank_of(node.input(1)) == 1 && node.input(1).type().size() != 1 && known_rank(node, 0) > 2) {
    align_second_operand(node, 1);
  }
}

// Softmax and its kin once worked on all dimensions from `axis` on.
void span_trailing_axes(Draft& node) {
  const Integer axis = node.take<Integer>("axis").value_or(1);
  const Dims dims = node.input(0).type().shape.value_or(Dims());
  const Integer first = axis < 0 ? axis + std::ssize(dims) : axis;
  const bool is_in_range = first >= 0 && first < std::ssize(dims);
  const bool spans_one_axis = axis == -1 || (is_in_range && product(Dims(dims.begin() + first + 1, dims.end())) == 1);
  if (spans_one_axis || (!is_in_range && rank_of(node.input(0)))) {
    node.set("axis", axis);
  } else {
    work_on_matrix(node, axis);
  }
}

void expect_test_mode(Draft& node) {
  require(node.take<Integer>("is_test").value_or(1) != 0, Fault::unsupported,
          "training mode (is_test=0) is not supported in opset {}", node.version);
}

void expect_no_statistics(Draft& node) {
  require(node.options.outputs == 1, Fault::unsupported, "training mode ({} results) is not supported in opset {}",
          node.options.outputs, node.version);
}

// With spatial=0, each element of a sample has statistics of its own.
void normalize_each_element(Draft& node) {
  if (node.take<Integer>("spatial").value_or(1) != 0 || rank_of(node.input(1)) == 1) return;
  work_on_matrix(node, 1);
  for (std::size_t i = 1; i < node.inputs.size(); ++i) {
    node.inputs[i] = node.add("Reshape", {node.input(i), node.integers({-1})});
  }
}

void cast_mask(Draft& node) {
  const ElementType element = node.input(0).type().element;
  if (node.options.outputs < 2 || element == ElementType::unknown) return;
  node.adapt_results = [&node, element](Values& results) {
    results[1] = node.add("Cast", {results[1]}, {{"to", static_cast<Integer>(element)}});
  };
}

// Scale and bias were once given for each group, and not for each channel.
void repeat_over_groups(Draft& node) {
  const Integer groups = node.take<Integer>("num_groups").value_or(0);
  require(groups > 0, Fault::attribute, "num_groups must be given and positive, not {}", groups);
  node.set("num_groups", groups);
  const Value channels = node.add("Shape", {node.input(0)}, {{"start", 1}, {"end", 2}});
  const Value repeats = node.add("Div", {channels, node.integers({groups})});
  for (const std::size_t i : {1U, 2U}) {
    const Value column = node.add("Reshape", {node.input(i), node.integers({groups, 1})});
    node.inputs[i] = node.add("Reshape", {node.add("Expand", {column, repeats}), node.integers({-1})});
  }
}

void rename_interpolation(Draft& node) {
  if (const auto mode = node.take<std::string>("mode")) node.set("mode", mode->substr(mode->starts_with("bi") ? 2 : 0));
}

void scales_to_operand(Draft& node) {
  if (const auto scales = node.take<std::vector<float>>("scales")) {
    node.set_input(1, node.builder->constant(Tensor::list(*scales)));
  }
}

bool may_shrink(Value scales) {
  const std::optional<Tensor>& known = scales.info().constant;
  if (!known || known->element_type() != ElementType::float32) return true;
  return std::ranges::any_of(known->values<float>(), [](float scale) { return scale < 1; });
}

// The nearest element was found by rounding down where an axis grows, and up where it shrinks.
void resize_asymmetrically(Draft& node) {
  require(node.inputs.size() == 2, Fault::operands, "it takes 2 operands in opset {}, not {}", node.version,
          node.inputs.size());
  const std::string mode = node.take<std::string>("mode").value_or("nearest");
  const Attribute asymmetric{"coordinate_transformation_mode", "asymmetric"};
  Value data = node.input(0);
  Value scales = node.input(1);
  if (node.op_type == "Resize" && mode == "nearest" && may_shrink(scales)) {
    const Value one = node.builder->constant(Tensor::scalar(1.0F));
    data = node.add("Resize", {data, {}, node.add("Min", {scales, one})}, {asymmetric, {"nearest_mode", "ceil"}});
    scales = node.add("Max", {scales, one});
  }
  node.inputs = {data, {}, scales};
  node.attributes.insert(node.attributes.end(), {asymmetric, {"mode", mode}, {"nearest_mode", "floor"}});
}

// Operands that could not be omitted yet were left empty.
void omit_empty_operands(Draft& node) {
  for (std::size_t i = 1; i < node.inputs.size(); ++i) {
    if (node.inputs[i] && node.inputs[i].type().size() == 0) node.inputs[i] = {};
  }
}

// The first Scan had a batch axis in front of all operands. That is a Scan over the batch, around a modern one.
void scan_each_sample(Draft& node) {
  require(node.inputs.size() > 1, Fault::operands, "there is nothing to scan");
  require(!node.inputs.front(), Fault::unsupported, "sequence_lens is not supported");
  node.inputs.erase(node.inputs.begin());
  if (auto directions = node.take("directions")) node.set("scan_input_directions", std::move(*directions));
  const Op inner = Op::make(op::Scan::schema, node.attributes);
  node.attributes = {{"num_scan_inputs", std::ssize(node.inputs)}};
  node.options.bodies = {[inner, options = node.options](Builder& scope, const Values& sample) {
    return scope.add_node(inner, sample, options);
  }};
}

// The first LabelEncoder mapped between a list of strings and their positions, in the direction of its operand.
void number_the_classes(Draft& node) {
  auto classes = node.take<std::vector<std::string>>("classes_strings").value_or(std::vector<std::string>());
  Integers positions(classes.size());
  std::ranges::iota(positions, 0);
  const bool from_strings = node.input(0).type().element == ElementType::string;
  node.set(from_strings ? "keys_strings" : "values_strings", std::move(classes));
  node.set(from_strings ? "values_int64s" : "keys_int64s", std::move(positions));
}

struct Upgrade {
  std::string_view operators;
  Integer until;  // the first version that does not need it
  void (*apply)(Draft&);
};

constexpr Integer in_every_opset = std::numeric_limits<Integer>::max();

// A node goes through each row that applies, in this order.
constexpr auto upgrades = std::to_array<Upgrade>({
    {"GlobalLpPool LpPool Pad Split", 2, refuse},
    {"GRU", 3, refuse},
    {"Concat", 4, [](Draft& node) { node.set_default("axis", 1); }},
    {"Cast Tile", 6, refuse},
    {"Upsample", 7, refuse},
    {"Add And Div Equal Greater Less Mul Or Pow Sub Xor", 7, broadcast_at_axis},
    {"Gemm", 7, [](Draft& node) { node.take("broadcast"); }},
    {"PRelu", 7, slope_per_channel},
    {"GRU LSTM RNN", 7, [](Draft& node) { node.take("output_sequence"); }},
    {"BatchNormalization Dropout", 7, expect_test_mode},
    {"BatchNormalization", 14, expect_no_statistics},
    {"BatchNormalization", 9, normalize_each_element},
    {"Dropout", 10, cast_mask},
    {"Scan", 9, scan_each_sample},
    {"Upsample", 9, scales_to_operand},
    {"Upsample", in_every_opset, resize_asymmetrically},
    {"Resize", 11, resize_asymmetrically},
    {"Resize", 13, omit_empty_operands},
    {"Hardmax LogSoftmax Softmax", 13, span_trailing_axes},
    {"RoiAlign", 16, [](Draft& node) { node.set_default("coordinate_transformation_mode", "output_half_pixel"); }},
    {"DFT", 20, [](Draft& node) { node.set_default("axis", 1); }},
    {"GridSample", 20, rename_interpolation},
    {"GroupNormalization", 21, repeat_over_groups},
    {"LabelEncoder", 2, number_the_classes},
});

struct Move {
  std::string_view operators;
  Integer until;
  MovedAttribute attribute;
};

constexpr auto moves = std::to_array<Move>({
    {"Reshape", 5, {"shape", 1}},
    {"Slice", 10, {"starts", 1}},
    {"Slice", 10, {"ends", 2}},
    {"Slice", 10, {"axes", 3}},
    {"TopK", 10, {"k", 1, Holds::one_integer}},
    {"Clip", 11, {"min", 1, Holds::element}},
    {"Clip", 11, {"max", 2, Holds::element}},
    {"Pad", 11, {"pads", 1}},
    {"Pad", 11, {"value", 2, Holds::element}},
    {"Dropout", 12, {"ratio", 1, Holds::element}},
    {"Split", 13, {"split", 1}},
    {"ReduceSum Squeeze Unsqueeze", 13, {"axes", 1}},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare",
     18,
     {"axes", 1}},
    {"DFT", 20, {"axis", 2, Holds::integer}},
});

std::optional<Tensor> take_as_tensor(Draft& node, const MovedAttribute& moved) {
  switch (moved.holds) {
    case Holds::integers:
      return node.take<Integers>(moved.name).transform(Tensor::list<Integer>);
    case Holds::one_integer:
      return node.take<Integer>(moved.name).transform([](Integer number) { return Tensor::list<Integer>({number}); });
    case Holds::integer:
      return node.take<Integer>(moved.name).transform(Tensor::scalar<Integer>);
    case Holds::element:
      break;
  }
  const ElementType element = node.input(0).type().element;
  return node.take<float>(moved.name).transform([&](float number) {
    return Tensor::scalar(number).as(is_float(element) || is_integer(element) ? element : ElementType::float32);
  });
}

void move_attributes_to_operands(Draft& node) {
  const std::size_t given = node.inputs.size();
  for (const MovedAttribute& moved : moved_attributes(node.op_type, node.version)) {
    require(given <= moved.position, Fault::operands, "it has {} operands, but in opset {} \"{}\" is an attribute",
            given, node.version, moved.name);
    const std::optional<Tensor> operand = take_as_tensor(node, moved);
    // An empty list of axes or of parts said the same as none.
    const bool is_vacuous = operand && operand->size() == 0 && (node.op_type == "Squeeze" || node.op_type == "Split");
    if (operand && !is_vacuous) node.set_input(moved.position, node.builder->constant(*operand));
  }
}

template <class T>
void take_constant(Draft& node, const std::string& kind) {
  if (const auto one = node.take<T>("value_" + kind)) node.set("value", Tensor::scalar(*one));
  if (const auto many = node.take<std::vector<T>>("value_" + kind + "s")) node.set("value", Tensor::list(*many));
}

// Constant has eight ways to state its value.
void unify_constant(Draft& node) {
  if (node.attributes.size() == 1 && node.attributes.front().name == "value") return;
  take_constant<Integer>(node, "int");
  take_constant<float>(node, "float");
  if (auto one = node.take<std::string>("value_string")) node.set("value", Tensor::of_strings({}, {*one}));
  if (auto many = node.take<std::vector<std::string>>("value_strings")) {
    node.set("value", Tensor::of_strings({std::ssize(*many)}, *many));
  }
  if (auto dense = node.take("sparse_value")) node.set("value", std::move(*dense));
}

}  // namespace

std::vector<MovedAttribute> moved_attributes(std::string_view op_type, std::int64_t version) {
  std::vector<MovedAttribute> attributes;
  for (const Move& move : rows_for<moves>(op_type)) {
    if (version < move.until) attributes.push_back(move.attribute);
  }
  return attributes;
}

std::string_view successor(std::string_view op_type) {
  if (op_type == "Upsample") return "Resize";
  if (op_type == "Scatter") return "ScatterElements";
  return op_type;
}

void upgrade(Draft& node) {
  // Other domains have versions of their own, and may reuse the standard's names.
  if (!is_standard_domain(node.domain)) return;
  if (node.domain.empty() && node.version < 6) node.take("consumed_inputs");
  if (node.op_type == "Constant") unify_constant(node);
  for (const Upgrade& row : rows_for<upgrades>(node.op_type)) {
    if (node.version < row.until) row.apply(node);
  }
  move_attributes_to_operands(node);
  node.op_type = std::string(successor(node.op_type));
}

}  // namespace nir::onnx
