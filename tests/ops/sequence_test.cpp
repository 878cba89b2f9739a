#include <functional>

#include <nir/ops/sequence.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

using testing::HasSubstr;

// The value that `build` makes from the sequence ([1], [2, 3]).
Tensor from_sequence(const std::function<Value(Builder&, Value)>& build) {
  Builder builder;
  const Value items =
      builder.add(op::SequenceConstruct{}, {builder.constant(integers({1})), builder.constant(integers({2, 3}))});
  builder.output("y", build(builder, items));
  return Evaluator(builder.finish()).run({})[0].tensor();
}

Value position(Builder& builder, std::int64_t value) { return builder.constant(Tensor::scalar(value)); }

TEST(SequenceFamily, InsertsErasesAndJoins) {
  const Tensor joined = from_sequence([](Builder& builder, Value items) {
    const Value longer =
        builder.add(op::SequenceInsert{}, {items, builder.constant(integers({9})), position(builder, -1)});
    return builder.add(op::ConcatFromSequence{}, {builder.add(op::SequenceErase{}, {longer, position(builder, 0)})});
  });
  EXPECT_EQ(joined, integers({9, 2, 3}));
  EXPECT_EQ(from_sequence([](Builder& builder, Value items) { return builder.add(op::SequenceLength{}, {items}); }),
            Tensor::scalar<std::int64_t>(2));
}

TEST(SequenceFamily, ChecksItemsInARun) {
  const auto beyond = [](Builder& builder, Value items) {
    return builder.add(op::SequenceAt{}, {items, position(builder, 2)});
  };
  EXPECT_THAT(error_of([&] { from_sequence(beyond); }), HasSubstr("position 2 is out of range"));
  const auto stack = [](Builder& builder, Value items) {
    return builder.add(op::ConcatFromSequence{.new_axis = true}, {items});
  };
  EXPECT_THAT(error_of([&] { from_sequence(stack); }), HasSubstr("must agree"));
}

TEST(SequenceFamily, SplitsAndStacks) {
  Builder builder;
  const Value columns =
      builder.add(op::SplitToSequence{.axis = 1, .keepdims = false}, {builder.input("x", type("float32[2,2]"))});
  EXPECT_EQ(columns.type(), type("sequence<float32[2]>"));
  builder.output("y", builder.add(op::ConcatFromSequence{.new_axis = true}, {columns}));
  EXPECT_EQ(Evaluator(builder.finish()).run({floats({2, 2}, {1, 2, 3, 4})})[0].tensor(), floats({2, 2}, {1, 3, 2, 4}));
}

TEST(SequenceFamily, Types) {
  EXPECT_EQ(infer(op::SequenceConstruct{}, {"float32[2,3]", "float32[4,3]"}), "sequence<float32[?,3]>");
  EXPECT_EQ(infer(op::SequenceEmpty{ElementType::int64}, {}), "sequence<int64[...]>");
  EXPECT_THAT(infer(op::SequenceInsert{}, {"sequence<float32[2]>", "int64[2]"}), HasSubstr("one type"));
  EXPECT_THAT(infer(op::SequenceAt{}, {"sequence<float32[2]>", "int64[2]"}), HasSubstr("one element"));
  EXPECT_THAT(infer(op::SequenceErase{}, {"sequence<float32[2]>", "int64[2]"}), HasSubstr("one element"));
  EXPECT_THAT(infer(op::SplitToSequence{}, {"float32[4]", Tensor::scalar<std::int64_t>(0)}), HasSubstr("positive"));
  EXPECT_THAT(infer(op::ConcatFromSequence{1}, {"sequence<float32[2]>"}), HasSubstr("axis 1"));
  EXPECT_THAT(infer(op::Optional{}, {}), HasSubstr("needs a type"));
  EXPECT_EQ(infer(op::OptionalGetElement{}, {"optional<float32[2]>"}), "float32[2]");
}

TEST(SequenceFamily, AnEmptyOptionalHasNothingToGet) {
  const auto of_empty = [](const Op& op) {
    Builder builder;
    builder.output("y", builder.add(op, {builder.add(op::Optional{type("float32[2]")}, {})}));
    return Evaluator(builder.finish()).run({})[0].tensor();
  };
  EXPECT_EQ(of_empty(op::OptionalHasElement{}), Tensor::scalar(false));
  EXPECT_THAT(error_of([&] { of_empty(op::OptionalGetElement{}); }), HasSubstr("is empty"));
}

}  // namespace
}  // namespace nir::test
