// A product of floats with quantized weights runs as MatMulNBits, which rounds the floats to 8 bits in blocks.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include <nir/ops.hpp>

#include "src/runtime/onnxruntime/quantizer.hpp"
#include "src/runtime/onnxruntime/rules.hpp"

namespace nir::runtime::ort {
namespace {

constexpr std::int64_t usual_block = 32;

// How the rows of the first operand are rounded.
struct Blocks {
  std::int64_t row = 0;
  std::int64_t size = usual_block;

  // For each element, the largest magnitude in its block.
  Value largest(const Editor& editor, Value magnitudes) const {
    const std::int64_t width = std::min(size, row);
    const std::int64_t count = (row + width - 1) / width;
    std::vector<std::int64_t> members(count * width);
    std::vector<std::int64_t> owners(row);
    for (std::int64_t i = 0; i < count * width; ++i) members[i] = std::min(i, row - 1);
    for (std::int64_t i = 0; i < row; ++i) owners[i] = i / width;
    const op::Gather along_rows{.axis = -1};
    const Value blocks = editor.add(along_rows, {magnitudes, editor.constant(Tensor::of({count, width}, members))});
    const Value maxima =
        editor.add(op::ReduceMax{.keepdims = false}, {blocks, editor.constant(Tensor::list<std::int64_t>({-1}))});
    return editor.add(along_rows, {maxima, editor.constant(Tensor::list(owners))});
  }

  // An element moves by half a step at most, and never by more than its own size.
  Value enclosed(const Editor& editor, Value x) const {
    const Value magnitudes = editor.add(op::Abs{}, {x});
    const Value half_step = editor.add(op::Mul{}, {largest(editor, magnitudes), editor.number(1.0 / 254)});
    const Value change = editor.add(op::Min{}, {magnitudes, half_step});
    return editor.noisy(x, editor.add(op::Mul{}, {change, editor.number(1.001)}));
  }

  Value rounded(const Editor& editor, Value x) const {
    const Value top = editor.add(op::Max{}, {largest(editor, editor.add(op::Abs{}, {x})), editor.number(0x1p-100)});
    const Value codes =
        editor.add(op::Round{}, {editor.add(op::Mul{}, {x, editor.add(op::Div{}, {editor.number(127), top})})});
    const Value value = editor.add(op::Mul{}, {codes, editor.add(op::Div{}, {top, editor.number(127)})});
    return editor.add(op::Enclosed{}, {value, enclosed(editor, x)});
  }
};

Patch with_operand(const Blocks& blocks, Value (Blocks::*change)(const Editor&, Value) const) {
  return [=](const Editor& editor) {
    Values operands = editor.operands();
    operands.front() = (blocks.*change)(editor, operands.front());
    return editor.add(editor.node.op, operands);
  };
}

// Nothing if the weights rule the kernel out.
std::optional<Blocks> blocks_for(const Site& site) {
  const Survey& survey = site.survey;
  if (const auto* packed = site.node.op.as<op::microsoft::MatMulNBits>()) {
    if (packed->accuracy_level != 4 || packed->k == 0) return {};
    return Blocks{.row = packed->k, .size = packed->block_size};
  }
  const Node& source = site.source(site.operand(1));
  const auto* dequantizer = source.op.as<op::DequantizeLinear>();
  const std::optional<Extents> extents = site.graph.type(site.operand(1)).extents();
  if (dequantizer == nullptr || survey.varies(site.operand(1)) || !extents || extents->size() != 2) return {};
  const ElementType type = site.graph.type(source.inputs.front()).element;
  if (!is_integer(type) || bit_width(type) > 8 || element_count(*extents) == 0) return {};
  const auto* gemm = site.node.op.as<op::Gemm>();
  if (gemm != nullptr) {
    const bool has_transposes = survey.is_transposed(site.operand(1)) || survey.may_be_transposed(site.operand(0));
    if (std::abs(gemm->alpha - 1) > 2e-6F || ((gemm->trans_a || gemm->trans_b) && !has_transposes)) return {};
  }
  return Blocks{.row = (*extents)[gemm != nullptr && gemm->trans_b ? 1 : 0],
                .size = dequantizer->block_size > 0 ? dequantizer->block_size : usual_block};
}

bool is_certainly_passed_over(const Site& site) {
  const Survey& survey = site.survey;
  if (site.node.op.is<op::microsoft::MatMulNBits>()) return false;
  if (dequantizer_of(survey, site.operand(0))) return true;
  if (site.node.provenance.is_repeated) return false;
  ValueId result = site.result();
  // With a bias of its row's size, it becomes a Gemm first.
  const Node* sum = survey.only_reader(result);
  if (site.node.op.is<op::MatMul>() && sum != nullptr && sum->op.is<op::Add>() && survey.rank(result) == 2 &&
      survey.is_as_in_file(*sum)) {
    const Shape& bias = site.graph.type(sum->inputs[sum->inputs[0] == result ? 1 : 0]).shape;
    if (bias && bias->size() == 1 && certainly_equal(bias->front(), site.graph.type(result).shape->back())) {
      result = sum->outputs.front();
    }
  }
  const Node* reader = blocking_reader(survey, result);
  if (reader == nullptr || reader->op.is<op::QuantizeLinear>()) return reader != nullptr;
  const Node& next = *survey.only_reader(reader->outputs.front());
  return !reader->provenance.is_repeated && (stays_one_reader(survey, next) || next.op.is<op::QuantizeLinear>());
}

Patch allow_for_rounding(const Site& site) {
  const std::optional<Blocks> blocks = blocks_for(site);
  if (!blocks || is_certainly_passed_over(site)) return {};
  constexpr std::string_view message = "rounds its float operand to 8 bits, since its weights are quantized";
  if (!site.node.op.is<op::microsoft::MatMulNBits>() && site.survey.dequantizer_before(site.operand(0)) == nullptr) {
    site.warn(message);
  }
  const auto* gemm = site.node.op.as<op::Gemm>();
  const bool is_inexact =
      gemm != nullptr && (gemm->trans_a || gemm->alpha != 1 || (gemm->beta != 1 && std::abs(gemm->beta - 1) <= 2e-6F));
  if (is_inexact || site.graph.type(site.result()).element != ElementType::float32) return site.refuse(message);
  site.findings.exceeds_rounding = true;
  site.findings.is_guess = true;
  return with_operand(*blocks, &Blocks::enclosed);
}

Patch round_operand(const Site& site) {
  const Survey& survey = site.survey;
  const std::optional<Blocks> blocks = blocks_for(site);
  if (!blocks || site.graph.type(site.result()).element != ElementType::float32) return {};
  if (site.node.op.is<op::microsoft::MatMulNBits>()) return with_operand(*blocks, &Blocks::rounded);
  const std::optional<Quantizer> weights = dequantizer_before(survey, site.operand(1));
  if (!weights || dequantizer_of(survey, site.operand(0)) || blocking_reader(survey, site.result()) != nullptr) {
    return {};
  }
  if (weights->axis && weights->axis != (weights->block_size > 0 ? 0 : 1)) return {};
  if (weights->block_size > 0 &&
      (weights->block_size < 16 || !std::has_single_bit(static_cast<std::uint64_t>(weights->block_size)))) {
    return {};
  }
  if (const auto* gemm = site.node.op.as<op::Gemm>()) {
    const Shape columns = Dims{site.graph.type(site.operand(1)).shape->back()};
    if (gemm->trans_a || gemm->trans_b ||
        (site.operand(2) && (gemm->beta != 1 || site.graph.type(site.operand(2)).shape != columns))) {
      return {};
    }
  }
  return with_operand(*blocks, &Blocks::rounded);
}

}  // namespace

Rules weights_only_allowances() {
  static constexpr auto rules = std::to_array<Rule>({
      {&op::MatMul::schema, allow_for_rounding},
      {&op::Gemm::schema, allow_for_rounding},
      {&op::microsoft::MatMulNBits::schema, allow_for_rounding},
  });
  return rules;
}

Rules weights_only_fusions() {
  static constexpr auto rules = std::to_array<Rule>({
      {&op::MatMul::schema, round_operand},
      {&op::Gemm::schema, round_operand},
      {&op::microsoft::MatMulNBits::schema, round_operand},
  });
  return rules;
}

}  // namespace nir::runtime::ort
