#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <nir/ops/pooling.hpp>

#include "nir/shapes/window.hpp"
#include "src/eval/broadcast.hpp"
#include "src/eval/kernel_table.hpp"
#include "src/eval/parallel.hpp"
#include "src/eval/strided.hpp"

namespace nir {
namespace {

// Each way to pool has a `Value`, an `identity`, and a call that joins two values.
template <class T>
struct Sum : std::plus<T> {
  using Value = T;
  static constexpr T identity = 0;
};

template <class T>
struct Largest {
  using Value = T;
  static constexpr T identity =
      std::is_integral_v<T> ? std::numeric_limits<T>::lowest() : -std::numeric_limits<T>::infinity();
  // A NaN wins.
  T operator()(T best, T next) const { return next > best || std::isnan(next) ? next : best; }
};

// Joins indices into `values`. Of equal elements the first wins.
struct IndexOfLargest {
  using Value = std::int64_t;
  static constexpr Value identity = -1;
  const double* values;

  Value operator()(Value a, Value b) const {
    const auto [first, second] = std::minmax(a, b);
    if (first < 0) return second;
    return std::isnan(values[first]) || values[first] >= values[second] ? first : second;
  }
};

// A pool is the same as pooling each axis in turn. This is one turn, over a plane seen as [outer, input, inner].
struct Pass : WindowAxis {
  std::int64_t outer;
  std::int64_t inner;
  std::vector<IndexRange> taps;  // for each output, those that are no padding
  IndexRange whole;              // outputs without padding, if they are many enough to take a tap at a time
};

struct Plan {
  Window window;
  std::vector<Pass> passes;
  std::int64_t largest_plane = 0;
};

Plan plan_of(const WindowAttributes& attributes, const Extents& input) {
  Extents sizes = spatial(input);
  Plan plan{resolve_window(attributes, sizes, {attributes.kernel_shape.begin(), attributes.kernel_shape.end()})};
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    const WindowAxis& axis = plan.window[index];
    sizes[index] = axis.output;
    Pass pass{axis, element_count(std::span(sizes).first(index)), element_count(std::span(sizes).subspan(index + 1))};
    for (std::int64_t output = 0; output < axis.output; ++output) pass.taps.push_back(axis.taps_in_input(output));
    const std::int64_t whole_starts = std::max<std::int64_t>(axis.input - ((axis.kernel - 1) * axis.dilation), 0);
    const IndexRange whole = indices_within(-axis.pad_begin, axis.stride, axis.output, whole_starts);
    if (pass.inner == 1 && whole.size() >= axis.kernel) pass.whole = whole;
    plan.largest_plane = std::max(plan.largest_plane, element_count(sizes));
    plan.passes.push_back(std::move(pass));
  }
  return plan;
}

// to[i] = the join of from[i * step + tap * tap_step] over the taps, of which there is at least one.
template <class Join, class T = Join::Value>
void join_taps(const Join& join, const T* __restrict from, auto step, std::int64_t taps, std::int64_t tap_step,
               T* __restrict to, std::int64_t length) {
  const T* __restrict second = taps > 1 ? from + tap_step : nullptr;
  if (second) {
    for (std::int64_t i = 0; i < length; ++i) to[i] = join(from[i * step], second[i * step]);
  } else {
    for (std::int64_t i = 0; i < length; ++i) to[i] = from[i * step];
  }
  for (std::int64_t tap = 2; tap < taps; ++tap) {
    for (std::int64_t i = 0; i < length; ++i) to[i] = join(to[i], from[(i * step) + (tap * tap_step)]);
  }
}

template <std::int64_t value>
constexpr std::integral_constant<std::int64_t, value> fixed;

template <class Join, class T = Join::Value>
void pool_line(const Join& join, const Pass& pass, const T* from, T* to) {
  for (std::int64_t output = 0; output < pass.output;) {
    const IndexRange taps = pass.taps[output];
    T* const target = to + (output * pass.inner);
    if (taps.size() == 0) {
      std::fill_n(target, pass.inner, Join::identity);
      ++output;
      continue;
    }
    const T* const first = from + (pass.position(output, taps.begin) * pass.inner);
    const std::int64_t tap_step = taps.size() > 1 ? pass.dilation * pass.inner : 0;
    const std::int64_t outputs = output == pass.whole.begin ? std::max<std::int64_t>(pass.whole.size(), 1) : 1;
    if (outputs == 1 || pass.stride == 1) {
      join_taps(join, first, fixed<1>, taps.size(), tap_step, target, outputs * pass.inner);
    } else if (pass.stride == 2) {  // a constant step vectorises
      join_taps(join, first, fixed<2>, taps.size(), tap_step, target, outputs);
    } else {
      join_taps(join, first, pass.stride, taps.size(), tap_step, target, outputs);
    }
    output += outputs;
  }
}

template <class Join, class T = Join::Value>
Tensor pool(const Join& join, const Plan& plan, const Tensor& input, const Extents& extents) {
  Tensor result = Tensor::uninitialized(input.element_type(), extents);
  const std::int64_t planes = extents[0] * extents[1];
  const std::int64_t input_size = input.size() / planes;
  parallel_for(planes, input_size + plan.largest_plane, [&](std::int64_t begin, std::int64_t end) {
    Tensor storage = Tensor::uninitialized(input.element_type(), {2, plan.largest_plane});
    for (std::int64_t plane = begin; plane < end; ++plane) {
      const T* from = input.values<T>().data() + (plane * input_size);
      for (std::int64_t turn = 0; turn < std::ssize(plan.passes); ++turn) {
        const Pass& pass = plan.passes[turn];
        T* const to = &pass == &plan.passes.back() ? &result.writable<T>()[plane * (result.size() / planes)]
                                                   : storage.writable<T>().data() + (turn % 2 * plan.largest_plane);
        for (std::int64_t line = 0; line < pass.outer; ++line) {
          pool_line(join, pass, from + (line * pass.input * pass.inner), to + (line * pass.output * pass.inner));
        }
        from = to;
      }
    }
  });
  return result;
}

// The plan, or null after setting results that are empty.
template <class Struct>
const Plan* plan_unless_empty(const Struct& op, Invocation& call) {
  if (element_count(call.output_extents()) == 0) {
    for (std::size_t output = 0; output < call.output_count(); ++output) call.allocate(output);
    return nullptr;
  }
  return &call.cached([&] {
    call.allocate();  // refuses a result that is past the limit, before the plan grows with it
    return plan_of(window_attributes(op), call.input(0).extents());
  });
}

std::int64_t column_major(std::int64_t index, const Window& window) {
  std::int64_t reversed = 0;
  for (const WindowAxis& axis : std::views::reverse(window)) {
    reversed = (reversed * axis.input) + (index % axis.input);
    index /= axis.input;
  }
  return (index * volume(window, &WindowAxis::input)) + reversed;
}

Tensor indices_of_largest(const op::MaxPool& op, const Plan& plan, const Invocation& call) {
  const std::vector<double> values = call.input(0).to_reals();
  Tensor all = call.scratch(ElementType::int64, call.input(0).extents());
  std::ranges::iota(all.writable<std::int64_t>(), 0);
  Tensor indices = pool(IndexOfLargest{values.data()}, plan, all, call.output_extents());
  for (std::int64_t& index : indices.writable<std::int64_t>()) {
    if (op.storage_order && index >= 0) index = column_major(index, plan.window);
  }
  return indices;
}

void max_pool(const op::MaxPool& op, Invocation& call) {
  const Plan* plan = plan_unless_empty(op, call);
  if (!plan) return;
  dispatch<float, double, std::int8_t, std::uint8_t>(call.output_type(), [&]<class T>() {
    call.set(0, pool(Largest<T>(), *plan, call.input(0), call.output_extents()));
  });
  if (call.output_count() > 1) call.set(1, indices_of_largest(op, *plan, call));
}

// How many taps each output of a plane averages.
Tensor tap_counts(const Window& window, bool counts_padding) {
  std::vector<double> counts{1};
  Extents extents;
  for (const WindowAxis& axis : window) {
    extents.push_back(axis.output);
    for (const double outer : std::exchange(counts, {})) {
      for (std::int64_t output = 0; output < axis.output; ++output) {
        const IndexRange taps = counts_padding ? axis.taps_in_padded_input(output) : axis.taps_in_input(output);
        counts.push_back(outer * static_cast<double>(taps.size()));
      }
    }
  }
  return Tensor::of(extents, counts);
}

void average_pool(const op::AveragePool& op, Invocation& call) {
  const Plan* plan = plan_unless_empty(op, call);
  if (!plan) return;
  Tensor result = call.allocate();
  dispatch_floats(call.output_type(), [&]<class T>() {
    map_elements<T, T, T>(
        result, [](T sum, T count) { return sum / std::max(count, T{1}); },
        pool(Sum<T>(), *plan, call.input(0), result.extents()),
        tap_counts(plan->window, op.count_include_pad).as(call.output_type()));
  });
}

// |x| to a power, in float64, where the powers of float32 overflow much later.
Tensor powers(const Tensor& x, double exponent) {
  Tensor result = Tensor::uninitialized(ElementType::float64, x.extents());
  map_elements<double, double>(
      result, [exponent](double value) { return std::pow(std::abs(value), exponent); }, x.as(ElementType::float64));
  return result;
}

void lp_pool(const op::LpPool& op, Invocation& call) {
  const Plan* plan = plan_unless_empty(op, call);
  if (!plan) return;
  const auto p = static_cast<double>(op.p);
  const Tensor sums = pool(Sum<double>(), *plan, powers(call.input(0), p), call.output_extents());
  call.set(0, powers(sums, 1 / p).as(call.output_type()));
}

// Joins each channel's elements of type `T`, in independent lanes so that it vectorises.
template <class T, class Join, class Value = Join::Value>
Tensor pool_globally(const Join& join, const Tensor& input, const Extents& extents) {
  constexpr std::int64_t lanes = 16;
  Tensor result = Tensor::uninitialized(element_type_of<Value>, extents);
  const std::int64_t size = input.size() / std::max<std::int64_t>(result.size(), 1);
  parallel_for(result.size(), size, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t plane = begin; plane < end; ++plane) {
      const T* const values = input.values<T>().data() + (plane * size);
      std::array<Value, lanes> partial;
      partial.fill(Join::identity);
      std::int64_t i = 0;
      for (; i + lanes <= size; i += lanes) {
        for (std::int64_t lane = 0; lane < lanes; ++lane) partial[lane] = join(partial[lane], values[i + lane]);
      }
      const Value rest = std::accumulate(values + i, values + size, Join::identity, join);
      result.writable<Value>()[plane] = std::accumulate(partial.begin(), partial.end(), rest, join);
    }
  });
  return result;
}

void global_max_pool(Invocation& call) {
  dispatch_floats(call.output_type(), [&]<class T>() {
    call.set(0, pool_globally<T>(Largest<T>(), call.input(0), call.output_extents()));
  });
}

void global_average_pool(Invocation& call) {
  const auto count = static_cast<double>(element_count(spatial(call.input(0).extents())));
  dispatch_floats(call.output_type(), [&]<class T>() {
    Tensor means = pool_globally<T>(Sum<double>(), call.input(0), call.output_extents());
    for (double& mean : means.writable<double>()) mean /= count;
    call.set(0, means.as(call.output_type()));
  });
}

void global_lp_pool(const op::GlobalLpPool& op, Invocation& call) {
  const auto p = static_cast<double>(op.p);
  const Tensor sums = pool_globally<double>(Sum<double>(), powers(call.input(0), p), call.output_extents());
  call.set(0, powers(sums, 1 / p).as(call.output_type()));
}

// As in ONNX's own cases, the indices count in the dimensions that the window implies, and `output_shape` pads those.
void max_unpool(const op::MaxUnpool& op, Invocation& call) {
  const Tensor& x = call.input(0);
  Tensor result = call.allocate();
  Extents extents{x.extents()[0], x.extents()[1]};
  for (const WindowAxis& axis :
       resolve_transposed_window(window_attributes(op), spatial(x.extents()), op.kernel_shape)) {
    extents.push_back(axis.input);
  }
  Tensor unpooled = Tensor::zeros(x.element_type(), extents);
  dispatch_floats(x.element_type(), [&]<class T>() {
    const T* value = x.values<T>().data();
    for (const std::int64_t index : call.input(1).values<std::int64_t>()) {
      require(index >= 0 && index < unpooled.size(), Fault::value, "an index must lie in [0, {}), but one is {}",
              unpooled.size(), index);
      unpooled.writable<T>()[index] = *value++;
    }
  });
  fill_with_zeros(result);
  StridedCopy(extents, row_major(extents), row_major(result.extents()))(unpooled, result);
}

}  // namespace

void add_pooling_kernels(KernelTable& table) {
  table.add<max_pool, op::MaxPool>();
  table.add<average_pool, op::AveragePool>();
  table.add<lp_pool, op::LpPool>();
  table.add<global_max_pool, op::GlobalMaxPool>();
  table.add<global_average_pool, op::GlobalAveragePool>();
  table.add<global_lp_pool, op::GlobalLpPool>();
  table.add<max_unpool, op::MaxUnpool>();
}

}  // namespace nir
