// Each tuned kernel against a plain loop over its definition, at sizes that reach every tile and every tail.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <random>
#include <vector>

#include <nir/expressions.hpp>
#include <nir/ops/cast.hpp>
#include <nir/ops/linear.hpp>
#include <nir/ops/movement.hpp>
#include <nir/ops/pooling.hpp>
#include <nir/ops/quantized.hpp>
#include <nir/ops/reduction.hpp>

#include "tests/support/convolution_terms.hpp"
#include "tests/support/operators.hpp"
#include "tests/support/whole_numbers.hpp"

namespace nir::test {
namespace {

using enum ElementType;

class TunedKernels : public testing::TestWithParam<int> {
 protected:
  std::int64_t up_to(std::int64_t most) { return 1 + (static_cast<std::int64_t>(random()) % most); }

  // Half are the ends of the type, whose products would saturate 16 bits.
  Tensor bytes(ElementType type, const Extents& extents) {
    Tensor tensor = Tensor::uninitialized(type, extents);
    const unsigned lowest = type == int8 ? 0x80 : 0;
    for (std::uint8_t& byte : tensor.writable<std::uint8_t>()) {
      byte = random() % 2 == 0 ? random() : lowest - (random() % 2);
    }
    return tensor;
  }

  // The operator on an input of any dimensions and on constants, with the test's number of threads.
  static Evaluator evaluator_of(const Op& op, ElementType input, const std::vector<Argument>& constants) {
    Builder builder;
    std::vector<Argument> operands{builder.input("x", type(std::string(to_string(input)) + "[...]"))};
    operands.append_range(constants);
    builder.output("y", node(op, operands));
    return Evaluator(builder.finish(), {.threads = GetParam()});
  }

  std::mt19937 random = seeded(GetParam());
};

// Packed weights are made in the first run, kept from the second, and dropped when the dimensions change.
template <class Check>
void for_each_run(std::int64_t size, const Check& check) {
  for (const std::int64_t each : {size, size, size, size + 2}) check(each);
}

// Each element less the zero point of its slice along an axis that `inner` elements follow.
std::vector<std::int64_t> centered(const Tensor& values, const Tensor& zero_points, std::int64_t inner) {
  std::vector<std::int64_t> numbers = values.to_integers();
  const std::vector<std::int64_t> zeros = zero_points.to_integers();
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] -= zeros[i / inner % zeros.size()];
  return numbers;
}

// Of [batch, rows, depth] and [batch or 1, depth, columns].
std::vector<std::int64_t> plain_product(const std::vector<std::int64_t>& a, const std::vector<std::int64_t>& b,
                                        std::int64_t rows, std::int64_t depth, std::int64_t columns) {
  std::vector<std::int64_t> sums(a.size() / depth * columns);
  for (std::int64_t i = 0; i < std::ssize(sums); ++i) {
    const std::int64_t* const row = &a[i / columns * depth];
    const std::int64_t* const column = &b[(i / (rows * columns) * depth * columns % b.size()) + (i % columns)];
    for (std::int64_t k = 0; k < depth; ++k) sums[i] += row[k] * column[k * columns];
  }
  return sums;
}

TEST_P(TunedKernels, MatMulOnPanels) {
  for (const std::int64_t columns : {96, 97, 111, 163}) {
    const std::int64_t depth = 170 + up_to(20);
    const Tensor b = whole_numbers({up_to(2), depth, columns}, random);
    const ElementType element = columns == 111 ? float64 : float32;
    Evaluator evaluator = evaluator_of(op::MatMul(), element, {b.as(element)});
    for_each_run(2 + up_to(9), [&](std::int64_t rows) {
      const Tensor a = whole_numbers({2, rows, depth}, random);
      ASSERT_EQ(evaluator.run({a.as(element)})[0].tensor().to_integers(),
                plain_product(a.to_integers(), b.to_integers(), rows, depth, columns));
    });
  }
}

TEST_P(TunedKernels, MatMulInteger) {
  for (const std::int64_t columns : {1, 2, 3, 7, 13, 16, 33, 70, 125, 401}) {
    for (const ElementType left : {int8, uint8}) {
      const ElementType right = up_to(2) == 1 ? int8 : uint8;
      const std::int64_t depth = up_to(9) + (columns == 401 ? 170 : 0);
      const Tensor b = bytes(right, {up_to(2), depth, columns});
      const Tensor a_zero = bytes(left, {});
      const Tensor b_zero = bytes(right, {up_to(2) == 1 ? 1 : columns});
      Evaluator evaluator = evaluator_of(op::MatMulInteger(), left, {b, a_zero, b_zero});
      for_each_run(up_to(13), [&](std::int64_t rows) {
        const Tensor a = bytes(left, {2, rows, depth});
        ASSERT_EQ(evaluator.run({a})[0].tensor().to_integers(),
                  plain_product(centered(a, a_zero, 1), centered(b, b_zero, 1), rows, depth, columns));
      });
    }
  }
}

TEST_P(TunedKernels, ConvInteger) {
  for (int trial = 0; trial < 40; ++trial) {
    const std::int64_t size = trial % 4 == 0 ? 1 : up_to(3);
    const bool is_depthwise = trial % 5 == 0;
    const op::ConvInteger conv{.dilations = {up_to(2), up_to(2)},
                               .group = is_depthwise ? 1 + up_to(40) : up_to(3),
                               .pads = {up_to(size) - 1, up_to(size) - 1, up_to(size) - 1, up_to(size) - 1},
                               .strides = {up_to(size), up_to(size)}};
    const ElementType input = up_to(2) == 1 ? int8 : uint8;
    const Tensor w = bytes(up_to(2) == 1 ? int8 : uint8,
                           {conv.group * (is_depthwise ? 1 : up_to(61)), is_depthwise ? 1 : up_to(7), size, size});
    const std::int64_t filters = w.extents()[0];
    const Tensor x_zero = bytes(input, {});
    const Tensor w_zero = trial % 3 == 0 ? Tensor::zeros(w.element_type(), {}) : bytes(w.element_type(), {filters});
    const std::vector<std::int64_t> weights = centered(w, w_zero, w.size() / filters);
    Evaluator evaluator = evaluator_of(conv, input, {w, x_zero, w_zero});
    for_each_run((2 * size) - 2 + up_to(40), [&](std::int64_t width) {
      const Tensor x = bytes(input, {1 + (trial % 2), conv.group * w.extents()[1], (2 * size) + 1, width});
      const Tensor y = evaluator.run({x})[0].tensor();
      const std::vector<std::int64_t> inputs = centered(x, x_zero, 1);
      std::vector<std::int64_t> sums(y.size());
      for_each_term(conv, x.extents(), w.extents(), y.extents(),
                    [&](auto from, auto weight, auto to) { sums[to] += inputs[from] * weights[weight]; });
      ASSERT_EQ(y.to_integers(), sums) << to_string(conv);
    });
  }
}

TEST_P(TunedKernels, DeepPointwiseConv) {
  const op::Conv conv{.dilations = {1, 1}, .pads = {0, 0, 0, 0}, .strides = {1, 1}};
  const Tensor w = whole_numbers({11, 700, 1, 1}, random);
  const Tensor x = whole_numbers({1, 700, 1, 101}, random);
  EXPECT_EQ(evaluator_of(conv, float32, {w}).run({x})[0].tensor().to_integers(),
            plain_product(w.to_integers(), x.to_integers(), 11, 700, 101));
}

TEST_P(TunedKernels, MaxPool) {
  for (int trial = 0; trial < 40; ++trial) {
    const op::MaxPool pool{.dilations = {up_to(2), up_to(2)},
                           .kernel_shape = {1 + up_to(2), 1 + up_to(3)},
                           .pads = {up_to(2) - 1, up_to(2) - 1, up_to(2) - 1, up_to(2) - 1},
                           .strides = {up_to(3), up_to(3)}};
    const ElementType element = trial % 2 == 0 ? float32 : int8;
    Tensor x = bytes(int8, {2, 3, 4 + up_to(5), 6 + up_to(150)}).as(element);
    if (element == float32) x.writable<float>()[up_to(x.size()) - 1] = std::numeric_limits<float>::quiet_NaN();
    const Tensor y = evaluator_of(pool, element, {}).run({x})[0].tensor();

    const op::Conv depthwise{.dilations = pool.dilations, .group = 3, .pads = pool.pads, .strides = pool.strides};
    const std::vector<double> inputs = x.to_reals();
    std::vector<double> maxima(y.size(), -128);
    for_each_term(depthwise, x.extents(), {3, 1, pool.kernel_shape[0], pool.kernel_shape[1]}, y.extents(),
                  [&](auto from, auto, auto to) {
                    maxima[to] = std::isnan(inputs[from]) ? inputs[from] : std::max(maxima[to], inputs[from]);
                  });
    ASSERT_THAT(y.to_reals(), testing::Pointwise(testing::NanSensitiveDoubleEq(), maxima)) << to_string(pool);
  }
}

TEST_P(TunedKernels, Transpose) {
  for (const ElementType element : {int8, int16, int32}) {
    for (const Extents& extents : {Extents{16, 16}, {17, 47}, {15, 40}, {530, 131}}) {
      const Tensor x = bytes(int8, extents).as(element);
      const std::vector<std::int64_t> inputs = x.to_integers();
      std::vector<std::int64_t> expected;
      for (std::int64_t i = 0; i < x.size(); ++i) {
        expected.push_back(inputs[(i % extents[0] * extents[1]) + (i / extents[0])]);
      }
      ASSERT_EQ(evaluator_of(op::Transpose(), element, {}).run({x})[0].tensor().to_integers(), expected);
    }
  }
}

TEST_P(TunedKernels, ArgMax) {
  constexpr std::int64_t classes = 21;
  for (const std::int64_t width : {1, 37, 1601}) {
    const Tensor x = whole_numbers({2, classes, width}, random);
    const std::span<const float> inputs = x.values<float>();
    for (const bool last : {false, true}) {
      std::vector<std::int64_t> expected(2 * width);
      for (std::int64_t i = 0; i < 2 * width; ++i) {
        const auto at = [&](std::int64_t k) { return inputs[(((i / width * classes) + k) * width) + (i % width)]; };
        for (std::int64_t k = 0; k < classes; ++k) {
          if (last ? at(k) >= at(expected[i]) : at(k) > at(expected[i])) expected[i] = k;
        }
      }
      const op::ArgMax search{.axis = 1, .select_last_index = last};
      ASSERT_EQ(evaluator_of(search, float32, {}).run({x})[0].tensor().to_integers(), expected);
    }
  }
}

// Every 16-bit pattern, and float32 of every exponent on and beside every kind of tie.
TEST_P(TunedKernels, CastOfNarrowFloats) {
  for (const ElementType narrow : {float16, bfloat16}) {
    Tensor patterns = Tensor::uninitialized(narrow, {1 << 16});
    std::ranges::iota(patterns.writable<std::uint16_t>(), 0);
    EXPECT_TRUE(evaluator_of(op::Cast{.to = float32}, narrow, {}).run({patterns})[0].tensor() == patterns.as(float32));

    Tensor reals = Tensor::uninitialized(float32, {3 << 20});
    for (std::uint32_t i = 0; std::uint32_t& bits : reals.writable<std::uint32_t>()) {
      bits = (i / 3 << 12) + (i % 3) - 1;
      ++i;
    }
    EXPECT_TRUE(evaluator_of(op::Cast{.to = narrow}, float32, {}).run({reals})[0].tensor() == reals.as(narrow));
  }
}

INSTANTIATE_TEST_SUITE_P(Threads, TunedKernels, testing::Values(1, 2));

}  // namespace
}  // namespace nir::test
