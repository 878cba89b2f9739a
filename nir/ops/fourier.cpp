#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include <nir/ops/fourier.hpp>

#include "nir/rules/operands.hpp"
#include "nir/rules/rule_table.hpp"
#include "nir/shapes/axes.hpp"

namespace nir {
namespace {

// An operand that holds one size.
Dim size_operand(Inference& node, std::size_t input, std::string_view role, std::int64_t least = 1) {
  expect_one_element(node, input, role);
  const std::optional<Dims> contents = node.contents(input);
  const Dim size = contents && contents->size() == 1 ? contents->front() : Dim();
  require(!certainly_less(size, least), Fault::value, "{} must be at least {}, but is {}", role, least, size);
  return size;
}

void check_signal(const Dims& dims, bool must_be_real, const Type& type) {
  require(dims.size() >= 2 && (!certainly_different(dims.back(), 1) || !certainly_different(dims.back(), 2)),
          Fault::shape, "a signal's last dimension must be 1 (real) or 2 (complex), but it is {}", type);
  require(!must_be_real || !certainly_different(dims.back(), 1), Fault::shape,
          "a one-sided transform takes a real signal, but it is {}", type);
}

void infer_dft(const op::DFT& op, Inference& node) {
  Dims dims = node.dims(0);
  check_signal(dims, op.onesided && !op.inverse, node.type(0));
  const bool gives_real = op.onesided && op.inverse;
  const std::optional<std::int64_t> named_axis = node.has(2) ? node.integer(2) : -2;
  if (named_axis) {
    const std::size_t axis = resolve_axis(*named_axis, dims.size());
    require(axis + 1 < dims.size(), Fault::value, "axis {} is the last of {}, which holds the complex parts",
            *named_axis, node.type(0));
    Dim length = gives_real ? (dims[axis] - 1) * 2 : dims[axis];
    if (node.has(1)) length = size_operand(node, 1, "dft_length");
    require(!certainly_less(length, 1), Fault::shape, "axis {} of {} is too short to transform", axis, node.type(0));
    dims[axis] = op.onesided && !op.inverse ? length / 2 + 1 : length;
  } else if (op.onesided || node.has(1)) {
    dims = Dims(dims.size());
  }
  dims.back() = gives_real ? 1 : 2;
  node.set_shape(0, dims);
}

void infer_stft(const op::STFT& op, Inference& node) {
  const Dims signal = dims_of_rank(node, 0, 3, "the signal");
  check_signal(signal, op.onesided, node.type(0));
  const Dim step = size_operand(node, 1, "frame_step");
  Dim length = node.has(2) ? dims_of_rank(node, 2, 1, "the window")[0] : signal[1];
  if (node.has(3)) {
    const Dim stated = size_operand(node, 3, "frame_length");
    expect_dims(node, 2, {stated}, "the window");
    if (!node.has(2) || !stated.is_unknown()) length = stated;
  }
  require(!certainly_less(signal[1], length) && !certainly_less(length, 1), Fault::shape,
          "a frame of {} does not fit the signal {}", length, node.type(0));
  node.set_shape(0, Dims{signal[0], (signal[1] - length) / step + 1, op.onesided ? length / 2 + 1 : length, 2});
}

void infer_mel_weight_matrix(const op::MelWeightMatrix& op, Inference& node) {
  node.set_element(0, op.output_datatype);
  const Dim bins = size_operand(node, 0, "num_mel_bins", 0);
  node.set_shape(0, Dims{size_operand(node, 1, "dft_length") / 2 + 1, bins});
  size_operand(node, 2, "sample_rate");
  expect_one_element(node, 3, "lower_edge_hertz");
  expect_one_element(node, 4, "upper_edge_hertz");
}

}  // namespace

void add_fourier_rules(RuleTable& table) {
  table.add<infer_dft, op::DFT>();
  table.add<infer_stft, op::STFT>();
  table.add<infer_mel_weight_matrix, op::MelWeightMatrix>();
}

}  // namespace nir
