#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include <nir/ops/linear.hpp>

#include "nir/rules/operands.hpp"
#include "nir/rules/products.hpp"
#include "nir/rules/rule_table.hpp"
#include "nir/shapes/broadcast.hpp"
#include "nir/shapes/einsum.hpp"

namespace nir {
namespace {

void infer_matmul(Inference& node) { set_matmul_result(node, node.type(0), node.type(1)); }

template <class Struct>
void infer_gemm(const Struct& op, Inference& node) {
  set_gemm_result(node, 1, 2, op.trans_a, op.trans_b);
}

Type rearranged(Type type, bool moves_batch, bool transposes) {
  if (!type.shape) return type;
  Dims& dims = *type.shape;
  require(!moves_batch || dims.size() >= 3, Fault::shape, "transBatch needs rank 3 or more, but the operand is {}",
          type);
  if (moves_batch) std::rotate(dims.begin(), dims.begin() + 1, dims.end() - 1);
  if (transposes && dims.size() >= 2) std::swap(dims[dims.size() - 2], dims.back());
  return type;
}

void infer_fused_matmul(const op::microsoft::FusedMatMul& op, Inference& node) {
  set_matmul_result(node, rearranged(node.type(0), op.trans_batch_a, op.trans_a),
                    rearranged(node.type(1), op.trans_batch_b, op.trans_b));
}

void expect_size(const Inference& node, std::size_t input, const Dim& size, std::string_view role) {
  if (!node.has(input)) return;
  require(size.is_number() && !certainly_different(node.type(input).size(), size), Fault::shape,
          "{} must have {} elements, but is {}", role, size, node.type(input));
}

void infer_matmul_n_bits(const op::microsoft::MatMulNBits& op, Inference& node) {
  require(op.bits == 2 || op.bits == 4 || op.bits == 8, Fault::unsupported, "bits must be 2, 4 or 8, but is {}",
          op.bits);
  require(op.block_size >= 16 && op.block_size % 16 == 0, Fault::attribute,
          "block_size must be a positive multiple of 16, but is {}", op.block_size);
  require(op.k >= 1 && op.n >= 1, Fault::attribute, "K and N must be positive, but are {} and {}", op.k, op.n);
  const Dim blocks = ceil_div(op.k, op.block_size);
  const std::int64_t per_byte = 8 / op.bits;
  expect_size(node, 1, blocks * op.n * (op.block_size / per_byte), "B");
  expect_size(node, 2, blocks * op.n, "scales");
  const bool packs_zero_points = node.has(3) && node.element(3) == ElementType::uint8;
  expect_size(node, 3, (packs_zero_points ? ceil_div(blocks, per_byte) : blocks) * op.n, "zero_points");
  if (node.has(4)) {
    require(!certainly_less(node.type(4).size(), op.k), Fault::shape, "g_idx must have K = {} elements, but is {}",
            op.k, node.type(4));
  }
  expect_dims(node, 5, {op.n}, "the bias");
  set_matmul_result(node, node.type(0), Type::tensor(node.element(0), Dims{op.k, op.n}));
}

// The size of each label in one operand, where one that repeats takes a diagonal.
std::map<std::size_t, Dim> label_sizes(const EinsumEquation::Labels& labels, const Dims& dims) {
  std::map<std::size_t, Dim> sizes;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    Dim& size = sizes[labels[axis]];
    const std::optional<Dim> agreed = agree(size, dims[axis]);
    if (!agreed) reject(Fault::shape, "a diagonal needs equal dimensions, but the operand has {}", to_string(dims));
    size = *agreed;
  }
  return sizes;
}

void infer_einsum(const op::Einsum& op, Inference& node) {
  node.set_multiply_adds(Dim());
  std::vector<std::size_t> ranks(node.input_count());
  for (std::size_t input = 0; input < ranks.size(); ++input) ranks[input] = node.rank(input);
  const EinsumEquation equation(op.equation, ranks);

  std::map<std::size_t, Dim> sizes;
  for (std::size_t input = 0; input < ranks.size(); ++input) {
    for (const auto& [label, size] : label_sizes(equation.operands[input], node.dims(input))) {
      Dim& so_far = sizes.try_emplace(label, size).first->second;
      const std::optional<Dims> both = broadcast({so_far}, {size});
      if (!both) {
        reject(Fault::shape, "in \"{}\" one label is both {} and, in {}, {}", op.equation, so_far, node.type(input),
               size);
      }
      so_far = both->front();
    }
  }
  Dims result;
  for (const std::size_t label : equation.result) result.push_back(sizes.at(label));
  node.set_shape(0, std::move(result));
  Dim terms = ranks.size() > 1 ? 1 : 0;
  for (const auto& [label, size] : sizes) terms = terms * size;
  if (ranks.size() <= 2) node.set_multiply_adds(terms);  // with more, it depends on their order
}

void infer_det(Inference& node) {
  const Dims& dims = node.dims(0);
  require(dims.size() >= 2 && !certainly_different(dims[dims.size() - 2], dims.back()), Fault::shape,
          "the last two dimensions must be equal, but the operand is {}", node.type(0));
  node.set_shape(0, Dims(dims.begin(), dims.end() - 2));
}

}  // namespace

void add_linear_rules(RuleTable& table) {
  table.add<infer_matmul, op::MatMul>();
  table.add<infer_gemm<op::Gemm>, op::Gemm>();
  table.add<infer_einsum, op::Einsum>();
  table.add<infer_det, op::Det>();
  table.add<infer_gemm<op::microsoft::FusedGemm>, op::microsoft::FusedGemm>();
  table.add<infer_fused_matmul, op::microsoft::FusedMatMul>();
  table.add<infer_matmul_n_bits, op::microsoft::MatMulNBits>();
}

}  // namespace nir
