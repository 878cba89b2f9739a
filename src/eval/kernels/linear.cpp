#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <span>
#include <vector>

#include <nir/ops/linear.hpp>

#include "nir/shapes/einsum.hpp"
#include "src/eval/compute/activation_function.hpp"
#include "src/eval/compute/broadcast.hpp"
#include "src/eval/compute/contraction.hpp"
#include "src/eval/compute/matrix_product.hpp"
#include "src/eval/compute/packed_product.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

// `right` gives the right operand, which is made of the operands at `sources`.
template <class Right>
Tensor product_of(Invocation& call, const Tensor& a, std::initializer_list<std::size_t> sources, const Right& right,
                  bool transposes_b) {
  Tensor product = call.scratch(call.output_type(), call.output_extents());
  (*call.prepared(sources, [&] { return MatrixProduct(a.extents(), right(), transposes_b); }))(a, product);
  return product;
}

void matmul(Invocation& call) {
  call.set(0, product_of(call, call.input(0), {1}, [&] { return call.input(1); }, false));
}

// alpha * product + beta * addend, which may overwrite the product. Integers wrap, and are exact if both factors are
// whole.
Tensor scaled_sum(float alpha, const Tensor& product, float beta, const Tensor& addend) {
  const ElementType type = product.element_type();
  const auto combine = [&]<class T>(ElementType as, T of_product, T of_addend) {
    Tensor sum = product.as(as);
    map_elements<T, T, T>(sum, [=](T p, T c) { return (of_product * p) + (of_addend * c); }, sum, addend.as(as));
    return sum.as(type);
  };
  const auto is_whole = [](float factor) { return std::abs(factor) < 0x1p62F && factor == std::trunc(factor); };
  const auto wrapped = [](float factor) { return static_cast<std::uint64_t>(static_cast<std::int64_t>(factor)); };
  if (type == ElementType::float32) return combine(type, alpha, beta);
  if (is_integer(type) && is_whole(alpha) && is_whole(beta)) {
    return combine(ElementType::uint64, wrapped(alpha), wrapped(beta));
  }
  return combine(ElementType::float64, double{alpha}, double{beta});
}

Tensor scaled(float factor, const Tensor& values) {
  return factor == 1 ? values : scaled_sum(factor, values, 0, Tensor::zeros(values.element_type(), {}));
}

template <class Struct>
Tensor general_product(const Struct& op, Invocation& call) {
  const Tensor a = op.trans_a ? transposed_matrices(call.input(0)) : call.input(0);
  const Tensor product = product_of(call, a, {1}, [&] { return call.input(1); }, op.trans_b);
  // As in BLAS, a beta of zero leaves C unread.
  return call.has(2) && op.beta != 0 ? scaled_sum(op.alpha, product, op.beta, call.input(2))
                                     : scaled(op.alpha, product);
}

void gemm(const op::Gemm& op, Invocation& call) { call.set(0, general_product(op, call)); }

void fused_gemm(const op::microsoft::FusedGemm& op, Invocation& call) {
  Tensor result = general_product(op, call);
  if (const std::optional<NamedActivation> activation = activation_of(op)) activate(*activation, result);
  call.set(0, result);
}

Tensor with_batch_moved(const Tensor& operand, bool moves) {
  if (!moves) return operand;
  std::vector<std::size_t> order(operand.rank());
  std::ranges::iota(order, 0);
  std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
  return transposed(operand, order);
}

void fused_matmul(const op::microsoft::FusedMatMul& op, Invocation& call) {
  const Tensor a = with_batch_moved(call.input(0), op.trans_batch_a);
  const auto b = [&] { return with_batch_moved(call.input(1), op.trans_batch_b); };
  call.set(0, scaled(op.alpha, product_of(call, op.trans_a ? transposed_matrices(a) : a, {1}, b, op.trans_b)));
}

void matmul_n_bits(const op::microsoft::MatMulNBits& op, Invocation& call) {
  PackedMatrix weights{.rows = op.n,
                       .depth = op.k,
                       .bits = op.bits,
                       .block_size = op.block_size,
                       .blocks = call.input(2).size() / op.n,
                       .row_bytes = call.input(1).size() / op.n,
                       .integers = call.input(1).values<std::uint8_t>().data(),
                       .scales = call.input(2).bytes().data()};
  if (call.has(3) && is_float(call.input(3).element_type())) {
    weights.real_zero_points = call.input(3).bytes().data();
  } else if (call.has(3)) {
    weights.zero_points = call.input(3).values<std::uint8_t>().data();
    weights.zero_point_stride = call.input(3).size() / op.n * (8 / op.bits);
  }
  if (call.has(4)) {
    weights.block_of = call.input(4).values<std::int32_t>().data();
    for (const std::int32_t block : std::span(weights.block_of, op.k)) {
      require(block >= 0 && block < weights.blocks, Fault::value, "g_idx must name one of {} blocks, but holds {}",
              weights.blocks, block);
    }
  }
  Tensor product = call.scratch(call.output_type(), call.output_extents());
  multiply_packed(call.input(0), weights, product);
  call.set(0, call.has(5) ? scaled_sum(1, product, 1, call.input(5)) : product);
}

void einsum(const op::Einsum& op, Invocation& call) {
  std::vector<Tensor> operands;
  std::vector<std::size_t> ranks;
  for (std::size_t input = 0; input < call.input_count(); ++input) {
    operands.push_back(call.input(input));
    ranks.push_back(operands.back().rank());
  }
  call.set(0, contract(EinsumEquation(op.equation, ranks), operands, call.output_extents()));
}

// Gaussian elimination with partial pivoting, in place.
double determinant(std::span<double> matrix, std::int64_t size) {
  const auto row = [&](std::int64_t index) { return matrix.subspan(index * size, size); };
  double product = 1;
  for (std::int64_t step = 0; step < size; ++step) {
    std::int64_t pivot = step;
    for (std::int64_t i = step + 1; i < size; ++i) {
      if (std::abs(row(i)[step]) > std::abs(row(pivot)[step]) || std::isnan(row(i)[step])) pivot = i;
    }
    if (pivot != step) std::ranges::swap_ranges(row(pivot), row(step));
    product *= pivot == step ? row(step)[step] : -row(step)[step];
    if (row(step)[step] == 0) continue;
    for (std::int64_t i = step + 1; i < size; ++i) {
      const double factor = row(i)[step] / row(step)[step];
      for (std::int64_t j = step + 1; j < size; ++j) row(i)[j] -= factor * row(step)[j];
    }
  }
  return product;
}

void det(Invocation& call) {
  const std::int64_t size = call.input(0).extents().back();
  std::vector<double> matrices = call.input(0).to_reals();
  Tensor result = call.scratch(ElementType::float64, call.output_extents());
  for (std::int64_t i = 0; i < result.size(); ++i) {
    result.writable<double>()[i] = determinant(std::span(matrices).subspan(i * size * size, size * size), size);
  }
  call.set(0, result.as(call.output_type()));
}

}  // namespace

void add_linear_kernels(KernelTable& table) {
  table.add<matmul, op::MatMul>();
  table.add<gemm, op::Gemm>();
  table.add<einsum, op::Einsum>(Operands::wide);
  table.add<det, op::Det>();
  table.add<fused_gemm, op::microsoft::FusedGemm>();
  table.add<fused_matmul, op::microsoft::FusedMatMul>();
  table.add<matmul_n_bits, op::microsoft::MatMulNBits>();
}

}  // namespace nir
