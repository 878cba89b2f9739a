#include <limits>

#include <nir/ops/indexing.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

using testing::HasSubstr;

Tensor matrix() { return floats({2, 3}, {1, 2, 3, 4, 5, 6}); }
Tensor indices(Extents extents, const std::vector<std::int64_t>& values) {
  return Tensor::of(std::move(extents), values);
}

TEST(IndexingFamily, Gather) {
  EXPECT_EQ(run(op::Gather{1}, {matrix(), Tensor::list<std::int32_t>({-1, 0})}), floats({2, 2}, {3, 1, 6, 4}));
  EXPECT_EQ(infer(op::Gather{1}, {"float32[N,5,3]", "int64[2,K]"}), "float32[N,2,K,3]");
  EXPECT_THAT(infer(op::Gather{}, {"float32[3]", integers({3})}), HasSubstr("index 3 is out of range"));
  EXPECT_THAT(error_of([] { run(op::Gather{}, {matrix(), integers({-3})}); }), HasSubstr("index -3 is out of range"));
}

TEST(IndexingFamily, IndicesMayChangeBetweenRuns) {
  Builder builder;
  builder.output("y",
                 builder.add(op::Gather{}, {builder.constant(integers({7, 8})), builder.input("i", type("int64[1]"))}));
  Evaluator evaluator(builder.finish());
  EXPECT_EQ(evaluator.run({integers({0})})[0].tensor(), integers({7}));
  EXPECT_EQ(evaluator.run({integers({1})})[0].tensor(), integers({8}));
}

TEST(IndexingFamily, GatherElementsAndND) {
  EXPECT_EQ(run(op::GatherElements{}, {matrix(), indices({1, 2}, {1, -2})}), floats({1, 2}, {4, 2}));
  EXPECT_THAT(infer(op::GatherElements{}, {"float32[2,3]", "int64[2,4]"}), HasSubstr("no larger"));
  EXPECT_EQ(run(op::GatherND{}, {matrix(), indices({2, 2}, {1, 0, 0, -1})}), floats({2}, {4, 3}));
  EXPECT_EQ(run(op::GatherND{1}, {matrix(), indices({2, 1}, {2, 0})}), floats({2}, {3, 4}));
  EXPECT_THAT(infer(op::GatherND{}, {"float32[2,3]", "int64[1,3]"}), HasSubstr("more coordinates"));
  EXPECT_THAT(infer(op::GatherND{}, {"float32[2,3]", integers({2, 0})}), HasSubstr("index 2 is out of range"));
}

TEST(IndexingFamily, Scatter) {
  using enum op::ScatterReduction;
  EXPECT_EQ(run(op::ScatterElements{1}, {matrix(), indices({2, 1}, {2, 0}), floats({2, 1}, {8, 9})}),
            floats({2, 3}, {1, 2, 8, 9, 5, 6}));
  const Tensor twice = indices({2, 1}, {1, 1});
  EXPECT_EQ(run(op::ScatterND{add}, {matrix(), twice, matrix()}), floats({2, 3}, {1, 2, 3, 9, 12, 15}));
  EXPECT_EQ(run(op::ScatterND{min}, {matrix(), twice, matrix()}), floats({2, 3}, {1, 2, 3, 1, 2, 3}));
  const Tensor bytes = Tensor::list<std::int8_t>({2, 100});
  EXPECT_EQ(run(op::ScatterND{mul}, {bytes, indices({2, 1}, {0, 0}), bytes}), Tensor::list<std::int8_t>({-112, 100}));
  EXPECT_THAT(infer(op::ScatterND{}, {"float32[2,3]", "int64[4,1]", "float32[4,2]"}), HasSubstr("shape [4,3]"));
  EXPECT_THAT(infer(op::ScatterElements{}, {"float32[2]", "int64[1]", "float32[2]"}), HasSubstr("shape [1]"));
}

TEST(IndexingFamily, ConsecutiveIndicesMayStartAnywhere) {
  const Tensor data = integers({0, 1, 2, 3, 4, 5, 6, 7});
  for (const Extents& chosen : {Extents{4, 5, 6, 7}, Extents{1, 2, 3, 4}, Extents{6, 7, 2, 3}, Extents{0, 4, 5, 6}}) {
    EXPECT_EQ(run(op::GatherElements{}, {data, integers(chosen)}), integers(chosen));
  }
  EXPECT_EQ(run(op::ScatterND{}, {data, indices({4, 1}, {6, 7, 2, 3}), integers({-1, -2, -3, -4})}),
            integers({0, 1, -3, -4, 4, 5, -1, -2}));
}

TEST(IndexingFamily, TensorScatter) {
  const Tensor update = floats({2, 2}, {7, 8, 9, 0});
  EXPECT_EQ(run(op::TensorScatter{1, op::CacheMode::circular}, {matrix(), update, integers({0, 2})}),
            floats({2, 3}, {7, 8, 3, 0, 5, 9}));
  EXPECT_THAT(error_of([&] { run(op::TensorScatter{1}, {matrix(), update, integers({0, 2})}); }),
              HasSubstr("does not fit"));
  EXPECT_THAT(infer(op::TensorScatter{1}, {"float32[2,3]", "float32[2,4]"}), HasSubstr("cache's shape"));
}

TEST(IndexingFamily, OneHotLeavesIndicesOutOfRangeOff) {
  EXPECT_EQ(run(op::OneHot{}, {integers({-1, 2, 0}), Tensor::scalar(2.0F), floats({2}, {5, 7})}),
            floats({3, 2}, {5, 7, 5, 5, 7, 5}));
  EXPECT_THAT(infer(op::OneHot{}, {"int64[2]", integers({0}), "float32[2]"}), HasSubstr("must be positive"));
}

TEST(IndexingFamily, CompressAndNonZero) {
  EXPECT_EQ(run(op::Compress{1}, {matrix(), Tensor::list<bool>({false, true})}), floats({2, 1}, {2, 5}));
  EXPECT_THROW(run(op::Compress{0}, {matrix(), Tensor::list<bool>({false, false, true})}), Error);
  EXPECT_THAT(infer(op::Compress{}, {"float32[4]", "bool[2,2]"}), HasSubstr("rank 1"));
  const float nan = std::numeric_limits<float>::quiet_NaN();
  EXPECT_EQ(run(op::NonZero{}, {floats({2, 2}, {-0.0F, 0.5, nan, 0})}), indices({2, 2}, {0, 1, 1, 0}));
  EXPECT_EQ(infer(op::NonZero{}, {"float32[2,3,4]"}), "int64[3,?]");
}

TEST(IndexingFamily, Unique) {
  const std::vector<std::optional<Tensor>> operands{floats({5}, {2, -1, -1, -3, 2})};
  EXPECT_THAT(evaluate(op::Unique{.sorted = false}, operands, 4),
              testing::ElementsAre(floats({3}, {2, -1, -3}), integers({0, 1, 3}), integers({0, 1, 1, 2, 0}),
                                   integers({2, 2, 1})));
  EXPECT_EQ(run(op::Unique{}, operands), floats({3}, {-3, -1, 2}));
  EXPECT_EQ(run(op::Unique{.axis = 1}, {indices({2, 3}, {1, -1, 1, 0, 5, 0})}), indices({2, 2}, {-1, 1, 5, 0}));
  EXPECT_THAT(infer(op::Unique{.axis = 2}, {"float32[4]"}), HasSubstr("axis 2"));
}

}  // namespace
}  // namespace nir::test
