#include "src/runtime/onnxruntime/quantizer.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <nir/ops.hpp>

#include "nir/shapes/axes.hpp"

namespace nir::runtime::ort {
namespace {

template <class Struct>
std::optional<Quantizer> described(const Survey& survey, const Node* node) {
  const auto* op = node != nullptr ? node->op.as<Struct>() : nullptr;
  if (op == nullptr) return {};
  const Tensor* scales = survey.constant(node->inputs[1]);
  const Tensor* zero_points = survey.constant(operand_of(*node, 2));
  if (scales == nullptr || scales->size() == 0 || (operand_of(*node, 2) && zero_points == nullptr)) return {};
  const ValueId codes = std::same_as<Struct, op::QuantizeLinear> ? node->outputs.front() : node->inputs.front();
  Quantizer found{.node = node,
                  .codes = codes,
                  .type = survey.graph().type(codes).element,
                  .scales = scales->to_reals(),
                  .zero_points = zero_points != nullptr ? zero_points->to_reals() : std::vector<double>(),
                  .block_size = op->block_size};
  if (scales->size() == 1) return found;
  const std::optional<std::size_t> rank = survey.rank(codes);
  if (!rank && op->axis < 0) return {};
  found.axis = rank ? resolve_axis(op->axis, *rank) : static_cast<std::size_t>(op->axis);
  return found;
}

}  // namespace

double Quantizer::lowest() const { return is_unsigned(type) ? 0 : -std::ldexp(1.0, bit_width(type) - 1); }

double Quantizer::highest() const { return lowest() + std::ldexp(1.0, bit_width(type)) - 1; }

bool Quantizer::equals(const Quantizer& other) const {
  return !axis && !zero_points.empty() && type == other.type && scales == other.scales &&
         zero_points == other.zero_points;
}

Values Quantizer::operands(const Editor& editor) const {
  const Value scale = editor[node->inputs[1]];
  const Value zero_point = editor[operand_of(*node, 2)];
  return {editor[node->inputs[0]], scale,
          zero_point ? zero_point : editor.constant(Tensor::zeros(type, scale.type().extents().value_or(Extents())))};
}

std::optional<Quantizer> as_quantizer(const Survey& survey, const Node* node) {
  return described<op::QuantizeLinear>(survey, node);
}

std::optional<Quantizer> as_dequantizer(const Survey& survey, const Node* node) {
  return described<op::DequantizeLinear>(survey, node);
}

std::optional<Quantizer> dequantizer_of(const Survey& survey, ValueId value) {
  return value ? as_dequantizer(survey, &survey.graph().producer(value)) : std::nullopt;
}

std::optional<Quantizer> quantizer_of(const Survey& survey, ValueId value) {
  return as_quantizer(survey, survey.only_reader(value));
}

std::optional<Quantizer> dequantizer_before(const Survey& survey, ValueId value) {
  std::optional<Quantizer> found = as_dequantizer(survey, survey.dequantizer_before(value));
  if (!found || !found->axis) return found;
  // A scale for each channel passes only Transposes.
  const Graph& graph = survey.graph();
  if (survey.behind(value) != found->node->outputs.front()) return {};
  std::vector<const Node*> path;
  for (const Node* node = &graph.producer(value); node != found->node;) {
    if (node->op.is<op::Transpose>()) path.push_back(node);
    node = &graph.producer(node->op.is<op::Transpose>() ? node->inputs.front() : survey.handed_on(*node));
  }
  for (const Node* node : path | std::views::reverse) {
    const Extents& order = node->op.as<op::Transpose>()->perm;
    const auto position = static_cast<std::size_t>(std::ranges::find(order, *found->axis) - order.begin());
    found->axis = order.empty() ? survey.rank(value).value_or(*found->axis + 1) - 1 - *found->axis : position;
  }
  return found;
}

std::vector<Quantizer> quantizers_after(const Survey& survey, ValueId value) {
  std::vector<Quantizer> found;
  for (const Node* reader : survey.readers_after(value)) {
    if (std::optional<Quantizer> quantizer = as_quantizer(survey, reader)) found.push_back(*std::move(quantizer));
  }
  return found;
}

bool becomes_unsigned(const Survey& survey, ValueId codes) {
  const std::optional<Quantizer> giver = as_quantizer(survey, &survey.graph().producer(codes));
  const std::optional<Quantizer> taker = as_dequantizer(survey, survey.only_reader(codes));
  if (!giver || !taker || giver->type != ElementType::int8) return false;
  if (giver->zero_points.size() != 1 || giver->zero_points != taker->zero_points) return false;
  for (const Node* node : {giver->node, taker->node}) {
    if (survey.graph().producer(node->inputs[2]).provenance.is_overridable) return false;
  }
  const ValueId real = taker->node->outputs.front();
  const Node* reader = survey.only_reader(real);
  // Having no kernel for these, onnxruntime expands them, and then reads the operand twice.
  if (reader != nullptr) return !is_any_of<op::HardSwish, op::Mish, op::Swish>(*reader);
  return survey.readers(real).empty();
}

const Node* blocking_reader(const Survey& survey, ValueId result) {
  for (const Node* reader : survey.readers(result)) {
    if (reader->op.is<op::QuantizeLinear>()) return reader;
  }
  const Node* limiter = survey.readers(result).size() == 1 ? survey.readers(result).front() : nullptr;
  if (limiter == nullptr || !is_any_of<op::Relu, op::Clip>(*limiter)) return nullptr;
  return survey.only_reader(limiter->outputs.front()) != nullptr ? limiter : nullptr;
}

bool stays_one_reader(const Survey& survey, const Node& reader) {
  return !reader.provenance.is_repeated && !survey.handed_on(reader) &&
         is_any_of<op::MatMul, op::Gemm, op::Conv, op::Add, op::Sub, op::Mul, op::Softmax, op::Reshape, op::Flatten,
                   op::Concat, op::ArgMax>(reader);
}

}  // namespace nir::runtime::ort
