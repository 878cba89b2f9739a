#include <cstdint>
#include <limits>
#include <random>
#include <tuple>
#include <vector>

#include <nir/ops/linear.hpp>

#include "tests/support/operators.hpp"
#include "tests/support/whole_numbers.hpp"

namespace nir::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

TEST(MatMulRule, FollowsNumPy) {
  EXPECT_EQ(infer(op::MatMul(), {"float32[N,1,3,4]", "float32[5,4,M]"}), "float32[N,5,3,M]");
  EXPECT_EQ(infer(op::MatMul(), {"float32[4]", "float32[5,4,2]"}), "float32[5,2]");
  EXPECT_EQ(infer(op::MatMul(), {"int32[4]", "int32[4]"}), "int32[]");
  EXPECT_EQ(infer(op::MatMul(), {"float32[1,50]", "float32[64,10]"}),
            "shape-mismatch: inner dimensions differ: float32[1,50] and float32[64,10]");
  EXPECT_THAT(infer(op::MatMul(), {"float32[2,1,1]", "float32[3,1,1]"}), HasSubstr("do not broadcast"));
  EXPECT_THAT(infer(op::MatMul(), {"float32[]", "float32[1]"}), HasSubstr("scalar"));
}

TEST(GemmRule, ChecksRanksAndTheBias) {
  EXPECT_EQ(infer(op::Gemm{.trans_b = true}, {"float32[...]", "float32[10,50]"}), "float32[?,10]");
  EXPECT_THAT(infer(op::Gemm(), {"float32[]", "float32[3,4]"}), HasSubstr("A must have rank 2"));
  EXPECT_THAT(infer(op::Gemm(), {"float32[2,3]", "float32[3,4]", "float32[2]"}), HasSubstr("bias float32[2]"));
  EXPECT_THAT(infer(op::microsoft::FusedGemm{.trans_a = true}, {"float32[2,3]", "float32[3,4]"}),
              HasSubstr("float32[2,3] transposed"));
}

TEST(LinearRules, RejectWhatCannotBeComputed) {
  EXPECT_THAT(infer(op::Det(), {"float32[2,3]"}), StartsWith("shape-mismatch"));
  EXPECT_THAT(infer(op::microsoft::FusedMatMul{.trans_batch_a = true}, {"float32[2,2]", "float32[2,2]"}),
              HasSubstr("rank 3"));
  EXPECT_THAT(infer(op::microsoft::MatMulNBits{.k = 16, .n = 2, .block_size = 16},
                    {"float32[1,16]", "uint8[2,1,4]", "float32[2]"}),
              HasSubstr("B must have 16 elements"));
}

TEST(EinsumRule, ReadsEquations) {
  EXPECT_EQ(infer(op::Einsum{"...ij, jk"}, {"float32[N,2,3]", "float32[3,4]"}), "float32[N,2,4]");
  EXPECT_EQ(infer(op::Einsum{"ba"}, {"float32[2,3]"}), "float32[3,2]");
  EXPECT_THAT(infer(op::Einsum{"ij,jk"}, {"float32[2,3]", "float32[4,4]"}), StartsWith("shape-mismatch"));
  EXPECT_THAT(infer(op::Einsum{"ii"}, {"float32[2,3]"}), HasSubstr("diagonal"));
  for (const char* equation : {"i->j", "i->ii", "i,i", "1", "..i", "......", "i->i->i"}) {
    EXPECT_THAT(infer(op::Einsum{equation}, {"float32[2]"}), StartsWith("bad-attribute")) << equation;
  }
}

Tensor by_definition(const Tensor& a, const Tensor& b, bool transposes_b) {
  const std::int64_t rows = a.extents()[0];
  const std::int64_t depth = a.extents()[1];
  const std::int64_t columns = b.extents()[transposes_b ? 0 : 1];
  const std::vector<double> left = a.to_reals();
  const std::vector<double> right = b.to_reals();
  std::vector<double> sums(rows * columns);
  for (std::int64_t i = 0; i < rows * columns; ++i) {
    for (std::int64_t k = 0; k < depth; ++k) {
      sums[i] += left[(i / columns * depth) + k] *
                 right[transposes_b ? (i % columns * depth) + k : (k * columns) + (i % columns)];
    }
  }
  return Tensor::of({rows, columns}, sums).as(a.element_type());
}

// The sizes reach every tile, every way to end a row, and the packed product.
TEST(Gemm, IsExactOnWholeNumbersOfEverySize) {
  std::mt19937 random = seeded(1);
  std::vector<std::tuple<std::int64_t, std::int64_t, std::int64_t>> sizes{{16, 330, 400}, {2, 0, 3}, {0, 2, 3}};
  for (const std::int64_t columns : {1, 2, 3, 7, 13, 16, 33, 70, 125, 390, 401}) {
    for (const std::int64_t rows : {1, 3, 15}) sizes.emplace_back(rows, 5, columns);
  }
  for (const auto& [rows, depth, columns] : sizes) {
    for (const ElementType type :
         {ElementType::float32, ElementType::float64, ElementType::int32, ElementType::int64}) {
      for (const bool transposes : {false, true}) {
        const Tensor a = whole_numbers({rows, depth}, random).as(type);
        const Tensor b = whole_numbers(transposes ? Extents{columns, depth} : Extents{depth, columns}, random).as(type);
        ASSERT_EQ(run(op::Gemm{.trans_b = transposes}, {a, b}).to_reals(), by_definition(a, b, transposes).to_reals());
      }
    }
  }
}

TEST(Gemm, ScalesAndAdds) {
  const op::Gemm gemm{.alpha = 2, .beta = 0.5, .trans_a = true};
  EXPECT_EQ(run(gemm, {floats({2, 1}, {1, 2}), floats({2, 2}, {1, 2, 3, 4}), floats({2}, {10, 20})}),
            floats({1, 2}, {19, 30}));
}

TEST(Gemm, KeepsLargeIntegersExact) {
  const auto one = [](std::int64_t value) { return Tensor::of<std::int64_t>({1, 1}, {value}); };
  constexpr std::int64_t large = (std::int64_t{1} << 60) + 1;
  EXPECT_EQ(run(op::Gemm{.alpha = -2}, {one(large), one(1), one(1)}), one(1 - (2 * large)));
  EXPECT_EQ(run(op::MatMul(), {one(std::numeric_limits<std::int64_t>::max()), one(2)}), one(-2));
}

TEST(MatMul, BroadcastsBatches) {
  EXPECT_EQ(run(op::MatMul(), {floats({2, 1, 1, 2}, {1, 2, 3, 4}), floats({3, 2, 1}, {1, 0, 0, 1, 1, 1})}),
            floats({2, 3, 1, 1}, {1, 2, 3, 3, 4, 7}));
}

TEST(Einsum, TakesDiagonalsSumsAndProducts) {
  const Tensor square = floats({2, 2}, {1, 2, 3, 4});
  EXPECT_EQ(run(op::Einsum{"ii"}, {square}), floats({}, {5}));
  EXPECT_EQ(run(op::Einsum{"ij,k->k"}, {square, floats({2}, {1, 2})}), floats({2}, {10, 20}));
  EXPECT_EQ(run(op::Einsum{"ij,jk,kl->li"}, {square, square, square}), floats({2, 2}, {37, 81, 54, 118}));
  EXPECT_EQ(run(op::Einsum{"ij,ij->i"}, {square, floats({2, 1}, {1, 10})}), floats({2}, {3, 70}));
}

TEST(Det, PivotsAndFindsSingularMatrices) {
  EXPECT_THAT(run(op::Det(), {floats({2, 2, 2}, {0, 2, 3, 4, 0, 1, 0, 2})}), is_near(floats({2}, {-6, 0})));
}

TEST(MatMulNBits, UnpacksTheLowBitsFirst) {
  std::vector<float> a(16);
  a[0] = 1;
  a[1] = 100;
  const Tensor packed = Tensor::of<std::uint8_t>({1, 1, 8}, {0x9A, 0, 0, 0, 0, 0, 0, 0});
  const op::microsoft::MatMulNBits product{.k = 16, .n = 1, .block_size = 16};
  EXPECT_EQ(run(product, {floats({1, 16}, a), packed, floats({1}, {0.5})}), floats({1, 1}, {51}));
}

}  // namespace
}  // namespace nir::test
