// The evaluator reuses memory, works in place and fuses nodes. None of it may show in a result.
#include <functional>
#include <limits>
#include <random>
#include <vector>

#include <nir/expressions.hpp>
#include <nir/ops/activation.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/convolution.hpp>
#include <nir/ops/normalization.hpp>

#include "src/eval/compute/buffer_pool.hpp"
#include "tests/support/operators.hpp"
#include "tests/support/whole_numbers.hpp"

namespace nir::test {
namespace {

constexpr std::int64_t large = 100'000;

Graph graph_of(const char* input, const std::function<Values(Value)>& function) {
  Builder builder;
  int count = 0;
  for (const Value result : function(builder.input("x", type(input)))) {
    builder.output("y" + std::to_string(count++), result);
  }
  return builder.finish();
}

// An observer that holds on to every value leaves nothing to reuse or to fuse.
void expect_as_node_by_node(const Graph& graph, const Tensor& x) {
  std::vector<Data> held;
  const auto hold = [&](const Graph&, const Node&, std::span<const Data> results) { held.append_range(results); };
  const std::vector<Data> expected = Evaluator(graph, {.observe = hold}).run({x});
  Evaluator evaluator(graph);
  for (int run = 0; run < 3; ++run) {
    const std::vector<Data> results = evaluator.run({x});
    for (std::size_t i = 0; i < results.size(); ++i) ASSERT_EQ(results[i].tensor(), expected[i].tensor()) << i;
  }
}

TEST(BufferPool, HandsOutMemoryAgainOnlyOnceItsTensorIsGone) {
  BufferPool pool;
  std::optional<Tensor> first = pool.take(ElementType::float32, {large});
  const std::byte* const memory = first->bytes().data();
  EXPECT_NE(pool.take(ElementType::float32, {3 * large}).bytes().data(), memory);
  first.reset();
  EXPECT_NE(pool.take(ElementType::uint8, {large}).bytes().data(), memory);
  EXPECT_EQ(pool.take(ElementType::int32, {large - 1}).bytes().data(), memory);
}

TEST(Reuse, LeavesInputsAndEarlierResultsIntact) {
  const auto filled = [](float value) { return Tensor::list(std::vector<float>(large, value)); };
  const std::vector<Data> input{filled(1)};
  std::vector<Tensor> results;
  {
    Evaluator evaluator(graph_of("float32[N]", [](Value x) { return Values{relu(x * 2) + 1}; }));
    results.push_back(evaluator.run(input)[0].tensor());
    results.push_back(evaluator.run({results[0]})[0].tensor());
    evaluator.run({filled(9)});
  }
  EXPECT_EQ(input[0].tensor(), filled(1));
  EXPECT_EQ(results[0], filled(3));
  EXPECT_EQ(results[1], filled(7));
}

TEST(Reuse, OverwritesNothingThatIsStillRead) {
  std::mt19937 random = seeded(1);
  const Tensor weights = whole_numbers({2000}, random);
  const Graph graph = graph_of("float32[2000]", [&](Value x) {
    const Value aliased = x + 1;
    const Value twice = x + 2;
    const Value own_scale = x + 3;
    const Value carried = x + 4;
    const Values branch = if_else(gather(x, 0) < 9, [&] { return Values{-carried}; }, [&] { return Values{x}; });
    return Values{reshape(aliased, {2, 1000}),           -aliased,
                  node(op::Sum(), {twice, x, twice}),    node(op::LayerNormalization(), {own_scale, own_scale}),
                  exp(x.builder->constant(weights)) + x, branch[0] * carried};
  });
  expect_as_node_by_node(graph, whole_numbers({2000}, random));
}

TEST(Fusion, ChangesNoBit) {
  std::mt19937 random = seeded(2);
  const Graph graph = graph_of("float32[1,3,H,W]", [&](Value x) {
    const auto conv = [&](std::int64_t size) {
      const std::vector<std::int64_t> pads(4, size / 2);
      return node(op::Conv{.pads = pads}, {x, whole_numbers({11, 3, size, size}, random), whole_numbers({11}, random)});
    };
    const Value shared = conv(3);
    const Value gated = conv(1);
    return Values{relu(conv(3)),
                  relu(conv(1)),
                  node(op::Clip(), {conv(3), Tensor::scalar(-0.0F), 6}),
                  node(op::Clip(), {conv(1), 2, -2}),
                  relu(shared) + shared,
                  sigmoid(gated) * gated,
                  sigmoid(x + 1) * x};
  });
  expect_as_node_by_node(graph, whole_numbers({1, 3, 1, 1}, random));
  Tensor x = whole_numbers({1, 3, 9, 21}, random);
  x.writable<float>()[40] = std::numeric_limits<float>::quiet_NaN();
  expect_as_node_by_node(graph, x);
}

TEST(Fusion, BlamesTheNodeThatFails) {
  Evaluator evaluator(graph_of("float32[1,C,2]",
                               [](Value x) { return Values{relu(node(op::Conv(), {x, floats({1, 2, 1}, {1, 2})}))}; }));
  EXPECT_THAT(error_of([&] { evaluator.run({floats({1, 1, 2}, {1, 2})}); }), testing::HasSubstr("(Conv)"));
}

}  // namespace
}  // namespace nir::test
