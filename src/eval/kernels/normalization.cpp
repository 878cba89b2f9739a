#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include <nir/ops/normalization.hpp>

#include "nir/shapes/axes.hpp"
#include "src/eval/compute/parallel.hpp"
#include "src/eval/compute/reduce.hpp"
#include "src/eval/compute/scalar.hpp"
#include "src/eval/elementwise.hpp"

namespace nir {
namespace {

using Axes = std::vector<bool>;

Axes one_axis(std::int64_t axis, const Tensor& x) { return mark_axes({&axis, 1}, x.rank()); }

Axes axes_from(std::int64_t first, const Tensor& x) {
  Axes axes(resolve_axis(first, x.rank()), false);
  axes.resize(x.rank(), true);
  return axes;
}

template <class Function, class... Tensors>
void map_floats(Tensor& result, const Function& function, const Tensors&... operands) {
  dispatch_floats(result.element_type(), [&]<class T>() {
    map_elements<T, std::conditional_t<true, T, Tensors>...>(result, function, operands...);
  });
}

constexpr auto quotient_of = [](auto a, auto b) { return a / b; };

Tensor average(Reduction reduction, const Tensor& x, const Axes& axes) {
  Tensor sum = reduce(reduction, x, axes);
  const std::int64_t count = x.size() / sum.size();
  map_floats(sum, [count]<class T>(T total) { return total / static_cast<T>(count); }, sum);
  return sum;
}

// Divides `x` by the root of its mean square, and returns the factors.
Tensor divide_by_rms(Tensor& result, const Tensor& x, const Axes& axes, float epsilon) {
  Tensor factor = average(Reduction::sum_of_squares, x, axes);
  map_floats(factor, [epsilon](auto square) { return 1 / std::sqrt(square + epsilon); }, factor);
  map_floats(result, scalar::multiply, x, factor);
  return factor;
}

// Subtracts the mean from `x`, and returns it. The variance of what is left suffers no cancellation.
Tensor center(Tensor& result, const Tensor& x, const Axes& axes) {
  Tensor mean = average(Reduction::sum, x, axes);
  map_floats(result, scalar::subtract, x, mean);
  return mean;
}

void scale_and_shift(Tensor& result, const Tensor& scale, const Tensor& bias) {
  map_floats(result, [](auto x, auto factor, auto term) { return (x * factor) + term; }, result, scale, bias);
}

void subtract_greatest(Tensor& result, const Tensor& x, const Axes& axes) {
  map_floats(result, scalar::subtract, x, reduce(Reduction::maximum, x, axes));
}

void softmax(const op::Softmax& op, Invocation& call, Tensor& result) {
  const Axes axes = one_axis(op.axis, result);
  subtract_greatest(result, call.input(0), axes);
  map_elementary(Elementary::exp, result, result);
  map_floats(result, quotient_of, result, reduce(Reduction::sum, result, axes));
}

void log_softmax(const op::LogSoftmax& op, Invocation& call, Tensor& result) {
  const Axes axes = one_axis(op.axis, result);
  Tensor shifted = call.scratch(result.element_type(), result.extents());
  subtract_greatest(shifted, call.input(0), axes);
  map_elementary(Elementary::exp, result, shifted);
  Tensor sum = reduce(Reduction::sum, result, axes);
  map_elementary(Elementary::log, sum, sum);
  map_floats(result, scalar::subtract, shifted, sum);
}

void hardmax(const op::Hardmax& op, Invocation& call, Tensor& result) {
  const std::size_t axis = resolve_axis(op.axis, result.rank());
  const AroundAxis split(result.extents(), axis);
  const Tensor positions = find_extreme(call.input(0), axis, true, false);
  dispatch_floats(result.element_type(), [&]<class T>() {
    const std::span out = result.writable<T>();
    std::ranges::fill(out, T{0});
    const std::span at = positions.values<std::int64_t>();
    for (std::int64_t line = 0; line < std::ssize(at); ++line) {
      out[line_start(split, line) + (at[line] * split.inner)] = 1;
    }
  });
}

template <class T>
void normalize_channels(Invocation& call, const Tensor& means, const Tensor& variances, T epsilon, Tensor& result) {
  const std::int64_t channels = means.size();
  const std::int64_t planes = result.extents().front() * channels;
  const std::int64_t area = result.size() / planes;
  const T* const x = call.input(0).values<T>().data();
  const T* const bias = call.input(2).values<T>().data();
  const T* const mean = means.values<T>().data();
  Tensor factors = call.scratch(result.element_type(), {channels});
  map_elements<T, T, T>(
      factors, [epsilon](T scale, T variance) { return scale / std::sqrt(variance + epsilon); },
      call.input(1).reshaped({channels}), variances.reshaped({channels}));
  const T* const factor = factors.values<T>().data();
  T* const out = result.writable<T>().data();
  const auto normalize = [](T value, T middle, T times, T term) { return ((value - middle) * times) + term; };
  const auto on_planes = [=](std::int64_t plane) {
    const std::int64_t c = plane % channels;
    std::transform(x + (plane * area), x + ((plane + 1) * area), out + (plane * area),
                   std::bind_back(normalize, mean[c], factor[c], bias[c]));
  };
  const auto on_pixels = [=](std::int64_t pixel) {
    const std::int64_t first = pixel * channels;
#ifndef __clang__
#pragma GCC ivdep  // The result overlaps the operand exactly or not at all.
#endif
    for (std::int64_t c = 0; c < channels; ++c) out[first + c] = normalize(x[first + c], mean[c], factor[c], bias[c]);
  };
  const bool by_pixels = call.returns_channels_last() || area == 1;
  const auto work = [&](std::int64_t begin, std::int64_t end) {
    vectorised_on<T>([&] {
      for (std::int64_t line = begin; line < end; ++line) by_pixels ? on_pixels(line) : on_planes(line);
    });
  };
  const std::int64_t length = by_pixels ? channels : area;
  parallel_for(result.size() / length, length, std::cref(work));
}

void update_running(Invocation& call, std::size_t output, const Tensor& current, float momentum) {
  if (output >= call.output_count()) return;
  Tensor result = call.allocate(output);
  const auto blend = [momentum]<class T>(T old, T latest) { return (old * momentum) + (latest * (T{1} - momentum)); };
  map_floats(result, blend, call.input(output + 2), current.reshaped(result.extents()));
}

void batch_normalization(const op::BatchNormalization& op, Invocation& call, Tensor& result) {
  Tensor mean = call.input(3);
  Tensor variance = call.input(4);
  if (op.training_mode) {
    Axes axes(result.rank(), true);
    if (axes.size() > 1) axes[1] = false;
    Tensor centered = call.scratch(result.element_type(), result.extents());
    mean = center(centered, call.input(0), axes);
    variance = average(Reduction::sum_of_squares, centered, axes);
    update_running(call, 1, mean, op.momentum);
    update_running(call, 2, variance, op.momentum);
  }
  dispatch_floats(result.element_type(),
                  [&]<class T>() { normalize_channels<T>(call, mean, variance, op.epsilon, result); });
}

void group_normalization(const op::GroupNormalization& op, Invocation& call, Tensor& result) {
  const std::int64_t groups = result.extents().front() * op.num_groups;
  Tensor rows = result.reshaped({groups, result.size() / groups});
  const Axes axes{false, true};
  center(rows, call.input(0).reshaped(rows.extents()), axes);
  divide_by_rms(rows, rows, axes, op.epsilon);
  scale_and_shift(result, per_channel(call.input(1), result.rank() - 2), per_channel(call.input(2), result.rank() - 2));
}

void instance_normalization(const op::InstanceNormalization& op, Invocation& call, Tensor& result) {
  group_normalization({.num_groups = result.extents()[1], .epsilon = op.epsilon}, call, result);
}

// The scale is the operand at `scale_input`, and the bias, if any, is the next.
void normalize_layer(Invocation& call, const Tensor& x, const Axes& axes, float epsilon, std::size_t scale_input,
                     Tensor& result) {
  call.set(1, center(result, x, axes));
  call.set(2, divide_by_rms(result, result, axes, epsilon));
  if (call.has(scale_input + 1)) {
    scale_and_shift(result, call.input(scale_input), call.input(scale_input + 1));
  } else {
    map_floats(result, scalar::multiply, result, call.input(scale_input));
  }
}

void layer_normalization(const op::LayerNormalization& op, Invocation& call, Tensor& result) {
  normalize_layer(call, call.input(0), axes_from(op.axis, result), op.epsilon, 1, result);
}

void skip_layer_normalization(const op::microsoft::SkipLayerNormalization& op, Invocation& call, Tensor& result) {
  Tensor sum = call.scratch(result.element_type(), result.extents());
  map_floats(sum, scalar::add, call.input(0), call.input(1));
  if (call.has(4)) map_floats(sum, scalar::add, sum, call.input(4));
  normalize_layer(call, sum, axes_from(-1, result), op.epsilon, 2, result);
  call.set(3, sum);
}

void rms_normalization(const op::RMSNormalization& op, Invocation& call, Tensor& result) {
  divide_by_rms(result, call.input(0), axes_from(op.axis, result), op.epsilon);
  map_floats(result, scalar::multiply, result, call.input(1));
}

void lp_normalization(const op::LpNormalization& op, Invocation& call, Tensor& result) {
  const Tensor& x = call.input(0);
  Tensor norm = reduce(op.p == 1 ? Reduction::sum_of_magnitudes : Reduction::sum_of_squares, x, one_axis(op.axis, x));
  if (op.p == 2) map_floats(norm, [](auto square) { return std::sqrt(square); }, norm);
  map_floats(result, [](auto value, auto length) { return length == 0 ? 0 : value / length; }, x, norm);
}

void mean_variance_normalization(const op::MeanVarianceNormalization& op, Invocation& call, Tensor& result) {
  const Axes axes = mark_axes(op.axes, result.rank());
  center(result, call.input(0), axes);
  Tensor deviation = average(Reduction::sum_of_squares, result, axes);
  // The standard's function body has this epsilon.
  map_floats(deviation, [](auto variance) { return std::sqrt(variance) + 1e-9F; }, deviation);
  map_floats(result, quotient_of, result, deviation);
}

template <class T>
void sum_neighbouring_squares(const T* x, T* out, const AroundAxis& split, std::int64_t window) {
  for (std::int64_t plane = 0; plane < split.outer * split.size; ++plane) {
    const std::int64_t channel = plane % split.size;
    const std::int64_t before = std::min(channel, (window - 1) / 2);
    const std::int64_t after = std::min(split.size - 1 - channel, window / 2);
    T* const sums = out + (plane * split.inner);
    std::fill_n(sums, split.inner, T{0});
    for (std::int64_t neighbour = plane - before; neighbour <= plane + after; ++neighbour) {
      const T* const values = x + (neighbour * split.inner);
      for (std::int64_t i = 0; i < split.inner; ++i) sums[i] += values[i] * values[i];
    }
  }
}

void local_response_normalization(const op::LRN& op, Invocation& call, Tensor& result) {
  const Tensor& x = call.input(0);
  dispatch_floats(x.element_type(), [&]<class T>() {
    sum_neighbouring_squares(x.values<T>().data(), result.writable<T>().data(), AroundAxis(x.extents(), 1), op.size);
    const T weight = op.alpha / static_cast<T>(op.size);
    const auto damp = [op, weight](T value, T sum) { return value / std::pow(op.bias + (weight * sum), T{op.beta}); };
    map_elements<T, T, T>(result, damp, x, result);
  });
}

// The statistics of no elements are NaN, and the other results are empty.
void normalize_nothing(Invocation& call) {
  for (std::size_t output = 0; output < call.output_count(); ++output) {
    Tensor result = call.allocate(output);
    broadcast_into(result, Tensor::scalar(std::numeric_limits<double>::quiet_NaN()).as(result.element_type()));
  }
}

// `normalize` fills the first result, which is not empty. It may be one of the first `overwritten` operands.
template <auto normalize, std::size_t overwritten = 0>
constexpr auto run_normalization = [](const auto& op, Invocation& call) {
  if (call.input(0).size() == 0) {
    normalize_nothing(call);
    return;
  }
  Tensor result = call.allocate_in_place(overwritten);
  normalize(op, call, result);
};

}  // namespace

void add_normalization_kernels(KernelTable& table) {
  table.add<run_normalization<softmax, 1>, op::Softmax>();
  table.add<run_normalization<log_softmax>, op::LogSoftmax>();
  table.add<run_normalization<hardmax>, op::Hardmax>();
  table.add<run_normalization<batch_normalization, 1>, op::BatchNormalization>();
  table.add<run_normalization<instance_normalization, 1>, op::InstanceNormalization>();
  table.add<run_normalization<group_normalization, 1>, op::GroupNormalization>();
  table.add<run_normalization<layer_normalization, 1>, op::LayerNormalization>();
  table.add<run_normalization<skip_layer_normalization>, op::microsoft::SkipLayerNormalization>();
  table.add<run_normalization<rms_normalization, 1>, op::RMSNormalization>();
  table.add<run_normalization<lp_normalization>, op::LpNormalization>();
  table.add<run_normalization<mean_variance_normalization>, op::MeanVarianceNormalization>();
  table.add<run_normalization<local_response_normalization>, op::LRN>();
}

}  // namespace nir
