#include <complex>
#include <cstdint>
#include <numbers>
#include <random>
#include <vector>

#include <nir/ops/fourier.hpp>

#include "tests/support/operators.hpp"
#include "tests/support/whole_numbers.hpp"

namespace nir::test {
namespace {

using testing::HasSubstr;

Tensor number(std::int64_t value) { return Tensor::scalar(value); }

TEST(FourierRules, RejectWhatIsNoSignal) {
  EXPECT_EQ(infer(op::DFT{.onesided = true}, {"float32[N,10,1]"}), "float32[N,6,2]");
  EXPECT_THAT(infer(op::DFT(), {"float32[1,10,3]"}), HasSubstr("1 (real) or 2 (complex)"));
  EXPECT_THAT(infer(op::DFT(), {"float32[1,10,1]", "", number(-1)}), HasSubstr("is the last"));
  EXPECT_THAT(infer(op::STFT(), {"float32[1,10,1]", number(0)}), HasSubstr("frame_step must be at least 1"));
  EXPECT_THAT(infer(op::STFT(), {"float32[1,10,1]", number(1), "float32[11]"}), HasSubstr("does not fit"));
  EXPECT_THAT(infer(op::MelWeightMatrix(), {number(2), number(8), number(0), "float32[]", "float32[]"}),
              HasSubstr("sample_rate"));
}

TEST(DFT, FollowsTheDefinitionAtEveryLength) {
  std::mt19937 random = seeded(4);
  for (std::int64_t length = 1; length <= 17; ++length) {
    const Tensor signal = whole_numbers({length, 1}, random).as(ElementType::float64);
    std::vector<double> parts;
    for (std::int64_t k = 0; k < length; ++k) {
      std::complex<double> sum;
      for (std::int64_t n = 0; n < length; ++n) {
        sum += signal.values<double>()[n] *
               std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k * n) / static_cast<double>(length));
      }
      parts.insert(parts.end(), {sum.real(), sum.imag()});
    }
    EXPECT_THAT(run(op::DFT(), {signal}), is_near(Tensor::of({length, 2}, parts), 1e-11));
    const Tensor half = run(op::DFT{.onesided = true}, {signal});
    EXPECT_THAT(run(op::DFT{.inverse = true, .onesided = true}, {half, number(length)}), is_near(signal, 1e-11));
  }
}

TEST(STFT, WindowsEachFrame) {
  EXPECT_THAT(run(op::STFT(), {floats({1, 5, 1}, {1, 2, 3, 4, 5}), number(2), floats({2}, {1, 10})}),
              is_near(floats({1, 2, 2, 2}, {21, 0, -19, 0, 43, 0, -37, 0})));
}

TEST(MelWeightMatrix, RefusesEdgesPastTheSpectrum) {
  const auto up_to = [](float hertz) {
    return run(op::MelWeightMatrix(),
               {number(1), number(8), number(8000), Tensor::scalar(0.0F), Tensor::scalar(hertz)});
  };
  EXPECT_EQ(up_to(4000), floats({5, 1}, {1, 0.5, 0, 0, 0}));
  EXPECT_THAT(error_of([&] { up_to(1e6); }), HasSubstr("half the sample rate"));
}

}  // namespace
}  // namespace nir::test
