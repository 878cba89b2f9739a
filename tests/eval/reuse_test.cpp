// The evaluator reuses memory, works in place, fuses nodes and moves channels last. None of it may show in a result.
#include <array>
#include <functional>
#include <limits>
#include <random>
#include <vector>

#include <nir/expressions.hpp>
#include <nir/ops/activation.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/convolution.hpp>
#include <nir/ops/normalization.hpp>
#include <nir/ops/pooling.hpp>
#include <nir/ops/quantized.hpp>
#include <nir/ops/quantized_microsoft.hpp>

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

// Random layers on images of one, two or three axes. Their sums round, so that another order of them would show.
class RandomLayers {
 public:
  explicit RandomLayers(unsigned seed) : random_(seeded(seed)), axes_(1 + (seed % 3)) {}

  std::int64_t up_to(std::int64_t most) { return 1 + (static_cast<std::int64_t>(random_()) % most); }
  std::int64_t any_channels() { return std::array{3, 16, 20, 32, 51, 128}.at(random_() % 6); }

  Tensor reals(Extents extents) {
    Tensor tensor = Tensor::uninitialized(ElementType::float32, std::move(extents));
    for (float& value : tensor.writable<float>()) value = std::uniform_real_distribution(-0.5F, 0.5F)(random_);
    return tensor;
  }

  Tensor image() {
    Extents extents{up_to(2), any_channels()};
    for (std::size_t axis = 0; axis < axes_; ++axis) extents.push_back(up_to(std::array{500, 24, 7}.at(axes_ - 1)));
    return reals(extents);
  }

  Value convolved(Value x, bool keeps_shape) {
    const std::int64_t channels = channels_of(x);
    const std::int64_t groups = std::array<std::int64_t, 4>{1, 1, channels, 2 - (channels % 2)}.at(random_() % 4);
    const std::int64_t filters = keeps_shape || groups == channels ? channels : groups * any_channels();
    const std::int64_t reach = up_to(2) - 1;
    const std::int64_t dilation = up_to(2);
    const op::Conv conv{.dilations = each_axis(dilation),
                        .group = groups,
                        .pads = std::vector(2 * axes_, reach * dilation),
                        .strides = each_axis(keeps_shape ? 1 : up_to(3))};
    Extents extents{filters, channels / groups};
    extents.append_range(each_axis((2 * reach) + 1));
    if (x.type().element == ElementType::float32) return node(conv, {x, reals(extents), reals({filters})});
    const op::QLinearConv quantized{
        .dilations = conv.dilations, .group = groups, .pads = conv.pads, .strides = conv.strides};
    const Tensor zero_point = whole_numbers({up_to(2) == 1 ? filters : 1}, random_).as(ElementType::int8);
    return node(quantized, {x, scale, zero_of(x), whole_numbers(extents, random_).as(ElementType::int8), scale,
                            up_to(2) == 1 ? zero_point : Tensor::scalar(std::int8_t{0}), scale, zero_of(x),
                            whole_numbers({filters}, random_).as(ElementType::int32)});
  }

  Value after_floats(Value x) {
    Extents per_channel(axes_ + 1, 1);
    const std::int64_t channels = per_channel.front() = channels_of(x);
    const std::vector<std::int64_t> pads(2 * axes_, 1);
    switch (up_to(12)) {
      case 1:
        return relu(x + convolved(x, true));
      case 2:
        return convolved(x, true) + reals(x.type().extents().value());
      case 3:
        return (x * reals(per_channel)) - reals({x.type().extents().value().back()});
      case 4:
        return node(op::MaxPool{.kernel_shape = each_axis(3), .pads = pads, .strides = each_axis(up_to(2))}, {x});
      case 5:
        return node(op::AveragePool{.kernel_shape = each_axis(3), .pads = pads, .strides = each_axis(up_to(2))}, {x});
      case 6:
        return concat({convolved(x, true), x}, up_to(3) - 1);
      case 7:
        return node(op::BatchNormalization(), {x, reals({channels}), reals({channels}), reals({channels}),
                                               Tensor::list(std::vector(channels, 3.0F))});
      case 8:
        return x * sigmoid(convolved(node(op::GlobalAveragePool(), {x}), true));
      case 9:
        return node(op::PRelu(), {softmax(x) + x, reals(per_channel)});
      case 10:
        return if_else(
            x.builder->constant(Tensor::scalar(1)) > 0, [&] { return Values{convolved(x, true)}; },
            [&] { return Values{x}; })[0];
      default:
        return node(op::Clip(), {x, -1, 2});
    }
  }

  Value after_codes(Value x) {
    if (up_to(2) == 1) {
      return node(op::MaxPool{.kernel_shape = each_axis(2), .pads = std::vector<std::int64_t>(2 * axes_, 1)}, {x});
    }
    return node(op::microsoft::QLinearAdd(),
                {x, scale, zero_of(x), convolved(x, true), scale, zero_of(x), scale, zero_of(x)});
  }

  static Tensor zero_of(Value codes) { return Tensor::scalar(7).as(codes.type().element); }
  Tensor scale = Tensor::scalar(0.02F);

 private:
  static std::int64_t channels_of(Value x) { return x.type().extents().value()[1]; }
  std::vector<std::int64_t> each_axis(std::int64_t value) const { return std::vector(axes_, value); }

  std::mt19937 random_;
  std::size_t axes_;
};

TEST(ChannelsLast, ChangesNoBit) {
  for (unsigned seed = 0; seed < 90; ++seed) {
    SCOPED_TRACE(seed);
    RandomLayers layers(seed);
    const Tensor image = layers.image();
    const bool is_quantized = seed % 4 == 0;
    const Graph graph = graph_of(("float32" + to_string(image.extents())).c_str(), [&](Value x) {
      const Tensor zero_point = Tensor::scalar(7).as(seed % 8 == 0 ? ElementType::int8 : ElementType::uint8);
      if (is_quantized) x = node(op::QuantizeLinear(), {x, layers.scale, zero_point});
      Values results;
      for (int depth = 0; depth < 4; ++depth) {
        x = layers.convolved(x, false);
        x = is_quantized ? layers.after_codes(x) : layers.after_floats(x);
        if (depth == 3 || layers.up_to(6) == 1) results.push_back(x);
      }
      return results;
    });
    expect_as_node_by_node(graph, image);
  }
}

TEST(ChannelsLast, TakesAStrideOfAnySize) {
  RandomLayers layers(1);
  const Graph graph = graph_of("float32[1,16,4,4]", [&](Value x) {
    for (const std::int64_t stride : {std::int64_t{1}, std::int64_t{1} << 60, std::int64_t{1}}) {
      x = node(op::Conv{.pads = {1, 1, 1, 1}, .strides = {1, stride}}, {x, layers.reals({16, 16, 3, 3})});
    }
    return Values{x};
  });
  expect_as_node_by_node(graph, layers.reals({1, 16, 4, 4}));
}

TEST(ChannelsLast, KeepsItsGridsWithinTheLimitOnTensors) {
  const Graph graph = graph_of("uint8[1,64,2,1]", [](Value x) {
    return Values{node(op::ConvInteger{.group = 64, .pads = {0, 63, 0, 63}},
                       {x, Tensor::zeros(ElementType::int8, {64, 1, 2, 64})})};
  });
  Evaluator evaluator(graph, {.max_tensor_bytes = 1 << 20});
  EXPECT_THAT(error_of([&] { evaluator.run({Tensor::zeros(ElementType::uint8, {1, 64, 2, 1})}); }),
              testing::HasSubstr("past the limit"));
}

TEST(Fusion, BlamesTheNodeThatFails) {
  Evaluator evaluator(graph_of("float32[1,C,2]",
                               [](Value x) { return Values{relu(node(op::Conv(), {x, floats({1, 2, 1}, {1, 2})}))}; }));
  EXPECT_THAT(error_of([&] { evaluator.run({floats({1, 1, 2}, {1, 2})}); }), testing::HasSubstr("(Conv)"));
}

}  // namespace
}  // namespace nir::test
