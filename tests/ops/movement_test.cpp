#include <algorithm>
#include <limits>
#include <numeric>

#include <nir/ops/movement.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

using testing::HasSubstr;

constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t highest = std::numeric_limits<std::int64_t>::max();

Tensor counting(const Extents& extents) {
  std::vector<std::int64_t> values(element_count(extents));
  std::ranges::iota(values, 0);
  return Tensor::of(extents, values);
}

// Which element of the operand stands at a position of the transposed tensor.
std::int64_t source_of(std::int64_t position, const Extents& extents, const Extents& permutation) {
  std::int64_t source = 0;
  for (std::size_t i = permutation.size(); i-- > 0;) {
    const std::int64_t axis = permutation[i];
    source += position % extents[axis] * element_count(std::span(extents).subspan(axis + 1));
    position /= extents[axis];
  }
  return source;
}

TEST(MovementFamily, TransposeFollowsItsDefinition) {
  for (const Extents& extents : {Extents{2, 3, 1, 5}, Extents{70, 3, 66}, Extents{190, 180}, Extents{3, 0, 2}}) {
    Extents permutation(extents.size());
    std::ranges::iota(permutation, 0);
    while (std::ranges::next_permutation(permutation).found) {
      std::vector<std::int64_t> expected(element_count(extents));
      for (std::int64_t i = 0; i < std::ssize(expected); ++i) expected[i] = source_of(i, extents, permutation);
      EXPECT_EQ(run(op::Transpose{permutation}, {counting(extents)}).to_integers(), expected);
    }
  }
  EXPECT_EQ(infer(op::Transpose{}, {"float32[N,2,3]"}), "float32[3,2,N]");
  EXPECT_THAT(infer(op::Transpose{{1, 0}}, {"float32[1,2,3]"}), HasSubstr("each axis"));
}

TEST(MovementFamily, Concat) {
  EXPECT_EQ(run(op::Concat{-1}, {floats({2, 1}, {1, 2}), floats({2, 0}, {}), floats({2, 2}, {3, 4, 5, 6})}),
            floats({2, 3}, {1, 3, 4, 2, 5, 6}));
  EXPECT_EQ(run(op::Concat{}, {Tensor::of_strings({1}, {"a"}), Tensor::of_strings({1}, {"bc"})}),
            Tensor::of_strings({2}, {"a", "bc"}));
  EXPECT_EQ(infer(op::Concat{}, {"float32[N,?]", "float32[1,3]"}), "float32[N + 1,3]");
  EXPECT_EQ(infer(op::Concat{}, {"float32[...]", "float32[1,3]"}), "float32[?,3]");
  EXPECT_THAT(infer(op::Concat{}, {"float32[1,2]", "float32[1,3]"}), HasSubstr("[1,2] and [1,3]"));
}

TEST(MovementFamily, Split) {
  EXPECT_EQ(infer(op::Split{.num_outputs = 3}, {"float32[7]"}, 3), "float32[3], float32[3], float32[1]");
  EXPECT_THAT(infer(op::Split{}, {"float32[7]"}, 2), HasSubstr("2 equal parts"));
  EXPECT_THAT(infer(op::Split{.num_outputs = 4}, {"float32[5]"}, 4), HasSubstr("too short"));
  EXPECT_THAT(infer(op::Split{}, {"float32[7]", integers({3, 3})}, 2), HasSubstr("do not add up"));
  EXPECT_THAT(infer(op::Split{}, {"float32[7]", integers({highest, highest})}, 2), HasSubstr("do not add up"));
  const std::vector<std::optional<Tensor>> operands{floats({2, 3}, {1, 2, 3, 4, 5, 6}), integers({1, 2})};
  EXPECT_THAT(evaluate(op::Split{.axis = 1}, operands, 2),
              testing::ElementsAre(floats({2, 1}, {1, 4}), floats({2, 2}, {2, 3, 5, 6})));
}

Tensor sliced(std::int64_t start, std::int64_t end, std::int64_t step) {
  return run(op::Slice{}, {counting({5}), integers({start}), integers({end}), std::nullopt, integers({step})});
}

TEST(MovementFamily, SliceClampsAnyBoundsAndSteps) {
  EXPECT_EQ(sliced(1, highest, 2), integers({1, 3}));
  EXPECT_EQ(sliced(-1, lowest, -1), integers({4, 3, 2, 1, 0}));
  EXPECT_EQ(sliced(highest, lowest, lowest), integers({4}));
  EXPECT_EQ(sliced(lowest, highest, highest), integers({0}));
  EXPECT_EQ(sliced(highest, lowest, 1), integers({}));
  EXPECT_EQ(sliced(lowest, highest, -1), integers({}));
  EXPECT_EQ(sliced(lowest, lowest, -1), integers({0}));
  EXPECT_THAT(error_of([] { sliced(0, 1, 0); }), HasSubstr("must not be 0"));
}

TEST(MovementFamily, SliceKeepsSymbols) {
  EXPECT_EQ(infer(op::Slice{}, {"float32[N,8]", integers({0, 2}), integers({highest, -2})}), "float32[N,4]");
  EXPECT_EQ(infer(op::Slice{}, {"float32[N]", integers({-1}), integers({lowest}), "", integers({-1})}), "float32[N]");
  EXPECT_EQ(infer(op::Slice{}, {"float32[N]", integers({0}), integers({1'000'000'000})}), "float32[N]");
  EXPECT_EQ(infer(op::Slice{}, {"float32[N,8]", "int64[1]", "int64[1]", integers({1})}), "float32[N,?]");
}

Tensor padded(op::PadMode mode, std::int64_t before, std::int64_t after) {
  return run(op::Pad{mode}, {integers({1, 2, 3}), integers({before, after})});
}

TEST(MovementFamily, Pad) {
  using enum op::PadMode;
  EXPECT_EQ(padded(constant, 1, -1), integers({0, 1, 2}));
  EXPECT_EQ(padded(constant, -5, 4), integers({0, 0}));
  EXPECT_EQ(padded(reflect, 5, 1), integers({2, 1, 2, 3, 2, 1, 2, 3, 2}));
  EXPECT_EQ(padded(edge, 2, -1), integers({1, 1, 1, 2}));
  EXPECT_EQ(padded(wrap, -1, 3), integers({2, 3, 2, 3, 2}));
  EXPECT_THAT(error_of([] { padded(edge, -3, 1); }), HasSubstr("no element"));
  EXPECT_THAT(error_of([] { padded(constant, -2, -2); }), HasSubstr("remove more"));
  EXPECT_THROW(padded(constant, highest, highest), Error);
  EXPECT_EQ(run(op::Pad{}, {floats({2, 1}, {1, 2}), integers({1, 0}), Tensor::scalar(9.0F), integers({-1})}),
            floats({2, 2}, {9, 1, 9, 2}));
}

TEST(MovementFamily, ExpandAndTile) {
  const Tensor column = floats({2, 1}, {1, 2});
  EXPECT_EQ(run(op::Expand{}, {column, integers({2, 1, 2})}), floats({2, 2, 2}, {1, 1, 2, 2, 1, 1, 2, 2}));
  EXPECT_EQ(run(op::Tile{}, {column, integers({2, 2})}), floats({4, 2}, {1, 1, 2, 2, 1, 1, 2, 2}));
  EXPECT_EQ(run(op::Tile{}, {column, integers({0, 2})}), floats({0, 2}, {}));
  EXPECT_THAT(infer(op::Expand{}, {"float32[2]", integers({3})}), HasSubstr("does not broadcast"));
  EXPECT_THAT(infer(op::Tile{}, {"float32[2]", integers({-1})}), HasSubstr("must not be negative"));
}

TEST(MovementFamily, Trilu) {
  const Tensor matrix = floats({2, 3}, {1, 2, 3, 4, 5, 6});
  EXPECT_EQ(run(op::Trilu{}, {matrix, Tensor::scalar<std::int64_t>(1)}), floats({2, 3}, {0, 2, 3, 0, 0, 6}));
  EXPECT_EQ(run(op::Trilu{.upper = false}, {matrix}), floats({2, 3}, {1, 0, 0, 4, 5, 0}));
  EXPECT_EQ(run(op::Trilu{.upper = false}, {matrix, Tensor::scalar(highest)}), matrix);
  EXPECT_THAT(infer(op::Trilu{}, {"float32[3]"}), HasSubstr("at least 2"));
}

TEST(MovementFamily, BlocksMoveBetweenDepthAndSpace) {
  const Tensor deep = counting({1, 8, 1, 1});
  const Tensor spread = run(op::DepthToSpace{2}, {deep});
  EXPECT_EQ(spread, Tensor::of<std::int64_t>({1, 2, 2, 2}, {0, 2, 4, 6, 1, 3, 5, 7}));
  EXPECT_EQ(run(op::SpaceToDepth{2}, {spread}), deep);
  EXPECT_EQ(run(op::DepthToSpace{2, op::BlockOrder::crd}, {deep}), counting({1, 2, 2, 2}));
  EXPECT_THAT(infer(op::DepthToSpace{2}, {"float32[1,6,2,2]"}), HasSubstr("multiple of 4"));
  EXPECT_THAT(infer(op::SpaceToDepth{0}, {"float32[1,6,2,2]"}), HasSubstr("must be positive"));
}

TEST(MovementFamily, ReverseSequence) {
  const op::ReverseSequence by_rows{.batch_axis = 0, .time_axis = 1};
  EXPECT_EQ(run(by_rows, {counting({2, 3}), integers({2, 0})}), Tensor::of<std::int64_t>({2, 3}, {1, 0, 2, 3, 4, 5}));
  EXPECT_THAT(error_of([&] { run(by_rows, {counting({1, 3}), integers({4})}); }), HasSubstr("from 0 to 3"));
  EXPECT_THAT(infer(by_rows, {"float32[2,3]", "int64[3]"}), HasSubstr("for each batch"));
}

}  // namespace
}  // namespace nir::test
