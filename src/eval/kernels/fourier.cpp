#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include <nir/limits.hpp>
#include <nir/ops/fourier.hpp>

#include "nir/shapes/axes.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

using Complex = std::complex<double>;

// exp(-2 pi i * numerator / denominator)
Complex turn(std::size_t numerator, std::size_t denominator) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(numerator) / static_cast<double>(denominator));
}

// The forward transform of one length, in O(n log n). A length that is no power of two goes through Bluestein's
// identity, which makes the transform a convolution with a chirp.
class FourierTransform {
 public:
  explicit FourierTransform(std::size_t length) {
    constexpr std::size_t longest = limits::tensor_bytes / (16 * sizeof(Complex));
    require(length <= longest, Fault::limit, "a transform of length {} needs more memory than limits::tensor_bytes",
            length);
    const std::size_t padded = std::has_single_bit(length) ? length : std::bit_ceil(2 * length);
    for (std::size_t k = 0; k < padded / 2; ++k) twiddles_.push_back(turn(k, padded));
    if (padded == length) return;
    filter_.resize(padded);
    for (std::size_t k = 0; k < length; ++k) {
      chirp_.push_back(turn(k * k % (2 * length), 2 * length));
      filter_[k] = filter_[(padded - k) % padded] = std::conj(chirp_[k]) / static_cast<double>(padded);
    }
    radix_two(filter_);
  }

  void operator()(std::span<Complex> values) const { chirp_.empty() ? radix_two(values) : bluestein(values); }

 private:
  void bluestein(std::span<Complex> values) const {
    std::vector<Complex> padded(filter_.size());
    for (std::size_t k = 0; k < values.size(); ++k) padded[k] = values[k] * chirp_[k];
    radix_two(padded);
    for (std::size_t k = 0; k < padded.size(); ++k) padded[k] = std::conj(padded[k] * filter_[k]);
    radix_two(padded);
    for (std::size_t k = 0; k < values.size(); ++k) values[k] = std::conj(padded[k]) * chirp_[k];
  }

  void radix_two(std::span<Complex> values) const {
    const std::size_t size = values.size();
    for (std::size_t i = 1, reversed = 0; i < size; ++i) {
      reversed ^= size - (size >> (std::countr_zero(i) + 1));
      if (i < reversed) std::swap(values[i], values[reversed]);
    }
    for (std::size_t half = 1; half < size; half *= 2) {
      const std::size_t stride = size / (2 * half);
      for (std::size_t start = 0; start < size; start += 2 * half) {
        for (std::size_t k = 0; k < half; ++k) {
          const Complex odd = values[start + half + k] * twiddles_[k * stride];
          values[start + half + k] = values[start + k] - odd;
          values[start + k] += odd;
        }
      }
    }
  }

  std::vector<Complex> twiddles_;
  std::vector<Complex> chirp_;
  std::vector<Complex> filter_;  // the transform of the conjugate chirp
};

// A real or complex tensor, as float64.
class Signal {
 public:
  explicit Signal(const Tensor& tensor) : tensor_(tensor.as(ElementType::float64)), parts_(tensor.extents().back()) {}

  Complex operator[](std::int64_t index) const {
    const std::span<const double> parts = tensor_.values<double>().subspan(index * parts_);
    return {parts[0], parts_ == 2 ? parts[1] : 0};
  }
  void set(std::int64_t index, Complex value) {
    const std::span<double> parts = tensor_.writable<double>().subspan(index * parts_);
    parts[0] = value.real();
    if (parts_ == 2) parts[1] = value.imag();
  }
  const Tensor& tensor() const { return tensor_; }

 private:
  Tensor tensor_;
  std::int64_t parts_;
};

// The inverse transform is the conjugate of the conjugate's transform, over the length.
void invert(const FourierTransform& transform, std::span<Complex> values, bool is_one_sided) {
  for (std::size_t k = 1; is_one_sided && 2 * k < values.size(); ++k) values[values.size() - k] = std::conj(values[k]);
  for (Complex& value : values) value = std::conj(value);
  transform(values);
  for (Complex& value : values) value = std::conj(value) / static_cast<double>(values.size());
}

void dft(const op::DFT& op, Invocation& call) {
  const Extents& extents = call.input(0).extents();
  Signal result(call.scratch(ElementType::float64, call.output_extents()));
  if (result.tensor().size() > 0) {
    const std::size_t axis = resolve_axis(call.has(2) ? call.input(2).to_integers().front() : -2, extents.size());
    const AroundAxis lines({extents.begin(), extents.end() - 1}, axis);
    const std::int64_t kept = call.output_extents()[axis];
    const std::int64_t length = call.has(1) ? call.input(1).to_integers().front() : std::max(kept, lines.size);
    const FourierTransform& transform = call.cached([&] { return FourierTransform(length); });
    const Signal signal(call.input(0));
    std::vector<Complex> line(length);
    for (std::int64_t index = 0; index < lines.outer * lines.inner; ++index) {
      const auto at = [&](std::int64_t k, std::int64_t size) {
        return (((index / lines.inner * size) + k) * lines.inner) + (index % lines.inner);
      };
      for (std::int64_t k = 0; k < length; ++k) line[k] = k < lines.size ? signal[at(k, lines.size)] : 0;
      op.inverse ? invert(transform, line, op.onesided) : transform(line);
      for (std::int64_t k = 0; k < kept; ++k) result.set(at(k, kept), line[k]);
    }
  }
  call.set(0, result.tensor().as(call.output_type()));
}

void stft(Invocation& call) {
  const Extents& extents = call.output_extents();
  if (call.allocate().size() == 0) return;
  const std::int64_t samples = call.input(0).extents()[1];
  const std::int64_t step = call.input(1).to_integers().front();
  std::int64_t length = call.has(3) ? call.input(3).to_integers().front() : samples;
  if (call.has(2)) length = call.input(2).size();
  const FourierTransform& transform = call.cached([&] { return FourierTransform(length); });
  const std::vector<double> window = call.has(2) ? call.input(2).to_reals() : std::vector<double>(length, 1);
  const Signal signal(call.input(0));
  Signal result(call.scratch(ElementType::float64, extents));
  std::vector<Complex> line(length);
  for (std::int64_t frame = 0; frame < extents[0] * extents[1]; ++frame) {
    const std::int64_t first = (frame / extents[1] * samples) + (frame % extents[1] * step);
    for (std::int64_t k = 0; k < length; ++k) line[k] = signal[first + k] * window[k];
    transform(line);
    for (std::int64_t k = 0; k < extents[2]; ++k) result.set((frame * extents[2]) + k, line[k]);
  }
  call.set(0, result.tensor().as(call.output_type()));
}

void mel_weight_matrix(Invocation& call) {
  Tensor result = call.scratch(ElementType::float64, call.output_extents());
  fill_with_zeros(result);
  const std::int64_t rows = result.extents()[0];
  const std::int64_t filters = result.extents()[1];
  const auto operand = [&](std::size_t input) { return call.input(input).to_reals().front(); };
  const auto mel_of = [](double hertz) { return 2595 * std::log10(1 + (hertz / 700)); };
  const double lowest = mel_of(operand(3));
  const double step = (mel_of(operand(4)) - lowest) / static_cast<double>(filters + 2);
  const auto corner = [&](std::int64_t index) {
    const double hertz = 700 * (std::pow(10, (lowest + (static_cast<double>(index) * step)) / 2595) - 1);
    const double row = std::floor((operand(1) + 1) * hertz / operand(2));
    require(row >= 0 && row <= static_cast<double>(rows), Fault::value,
            "the edges {} and {} must lie between 0 and half the sample rate {}", operand(3), operand(4), operand(2));
    return static_cast<std::int64_t>(row);
  };
  for (std::int64_t filter = 0; filter < filters; ++filter) {
    const std::int64_t peak = corner(filter + 1);
    const std::int64_t low = corner(filter);
    const std::int64_t high = corner(filter + 2);
    for (std::int64_t row = low; row < std::min(std::max(high, peak + 1), rows); ++row) {
      const std::int64_t foot = row < peak ? low : high;
      result.writable<double>()[(row * filters) + filter] =
          row == peak ? 1 : static_cast<double>(row - foot) / static_cast<double>(peak - foot);
    }
  }
  call.set(0, result.as(call.output_type()));
}

}  // namespace

void add_fourier_kernels(KernelTable& table) {
  table.add<dft, op::DFT>();
  table.add<stft, op::STFT>();
  table.add<mel_weight_matrix, op::MelWeightMatrix>();
}

}  // namespace nir
