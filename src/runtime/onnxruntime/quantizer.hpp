#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "src/runtime/onnxruntime/patch.hpp"

namespace nir::runtime::ort {

// A QuantizeLinear or a DequantizeLinear whose scale and zero point are known before any run.
struct Quantizer {
  const Node* node = nullptr;
  ValueId codes;
  ElementType type = ElementType::unknown;  // of the codes
  std::vector<double> scales;
  std::vector<double> zero_points;  // empty if they are omitted
  std::optional<std::size_t> axis;  // unless one scale is for the whole tensor
  std::int64_t block_size = 0;

  float scale() const { return static_cast<float>(scales.front()); }
  double zero_point() const { return zero_points.empty() ? 0 : zero_points.front(); }
  double lowest() const;
  double highest() const;
  bool has_bytes() const { return type == ElementType::int8 || type == ElementType::uint8; }
  // What the integer kernels take for an activation.
  bool is_plain() const { return has_bytes() && !axis; }
  // Whether both state the same scale and zero point for the whole tensor.
  bool equals(const Quantizer& other) const;
  // The codes of a dequantizer, or the operand of a quantizer; the scale; and the zero point, even if it was omitted.
  Values operands(const Editor& editor) const;
};

// Nothing for another node, or for null.
std::optional<Quantizer> as_quantizer(const Survey& survey, const Node* node);
std::optional<Quantizer> as_dequantizer(const Survey& survey, const Node* node);

// The one that gives the value, and the one that alone reads it.
std::optional<Quantizer> dequantizer_of(const Survey& survey, ValueId value);
std::optional<Quantizer> quantizer_of(const Survey& survey, ValueId value);

// Those that the optimizer may bring next to the value. The axis is that of the value.
std::optional<Quantizer> dequantizer_before(const Survey& survey, ValueId value);
std::vector<Quantizer> quantizers_after(const Survey& survey, ValueId value);

// Whether int8 codes become uint8. They do if one quantizer gives them, and they are dequantized for one use.
bool becomes_unsigned(const Survey& survey, ValueId codes);

// The reader that keeps a product from a kernel with a float result: a quantizer, or a Relu or Clip that has one
// reader itself. Null if there is none.
const Node* blocking_reader(const Survey& survey, ValueId result);

// Whether the reader computes with its operand where it stands, so that no rewrite gives the operand further uses.
bool stays_one_reader(const Survey& survey, const Node& reader);

}  // namespace nir::runtime::ort
