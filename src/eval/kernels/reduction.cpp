#include <algorithm>
#include <cmath>
#include <numeric>

#include <nir/ops/reduction.hpp>

#include "nir/shapes/axes.hpp"
#include "src/eval/compute/reduce.hpp"
#include "src/eval/compute/scalar.hpp"
#include "src/eval/elementwise.hpp"

namespace nir {
namespace {

using Axes = std::vector<bool>;

Tensor as_floats(const Tensor& data) { return is_float(data.element_type()) ? data : data.as(ElementType::float64); }

template <Reduction reduction>
Tensor total(const Tensor& data, const Axes& axes) {
  return reduce(reduction, data, axes);
}

Tensor mean(const Tensor& data, const Axes& axes) {
  const bool may_overflow = data.element_type() == ElementType::int32;
  Tensor sum = reduce(Reduction::sum, may_overflow ? data.as(ElementType::int64) : data, axes);
  const std::int64_t count = data.size() / sum.size();
  if (count == 0 && !is_float(sum.element_type())) return sum;
  dispatch<float, double, std::int64_t, std::uint64_t>(sum.element_type(), [&]<class T>() {
    map_elements<T, T>(sum, [count](T x) { return x / static_cast<T>(count); }, sum);
  });
  return sum;
}

Tensor euclidean_norm(const Tensor& data, const Axes& axes) {
  Tensor sum = reduce(Reduction::sum_of_squares, as_floats(data), axes);
  dispatch_floats(sum.element_type(),
                  [&]<class T>() { map_elements<T, T>(sum, [](T x) { return std::sqrt(x); }, sum); });
  return sum;
}

Tensor log_sum(const Tensor& data, const Axes& axes) {
  Tensor sum = reduce(Reduction::sum, as_floats(data), axes);
  map_elementary(Elementary::log, sum, sum);
  return sum;
}

// Taking the greatest element out first keeps the exponentials finite.
Tensor log_sum_exp(const Tensor& data, const Axes& axes) {
  const Tensor reals = as_floats(data);
  Tensor shift = reduce(Reduction::maximum, reals, axes);
  Tensor powers = Tensor::uninitialized(reals.element_type(), reals.extents());
  dispatch_floats(reals.element_type(), [&]<class T>() {
    map_elements<T, T>(shift, [](T x) { return std::isfinite(x) ? x : 0; }, shift);
    map_elements<T, T, T>(powers, scalar::subtract, reals, shift);
    map_elementary(Elementary::exp, powers, powers);
    map_elements<T, T, T>(shift, scalar::add, shift, log_sum(powers, axes));
  });
  return shift;
}

// Narrow types are widened here, and not by the evaluator, since the extreme of nothing is the type's own end.
template <Reduction reduction>
Tensor extreme(const Tensor& data, const Axes& axes) {
  const ElementType type = data.element_type();
  if (is_float(type) || type == ElementType::int32 || bit_width(type) == 64) return reduce(reduction, data, axes);
  if (data.size() != 0) return reduce(reduction, data.as(ElementType::int64), axes);
  const std::int64_t values = type == ElementType::boolean ? 2 : std::int64_t{1} << bit_width(type);
  const std::int64_t lowest = type == ElementType::int8 ? -values / 2 : 0;
  return Tensor::scalar(reduction == Reduction::maximum ? lowest : lowest + values - 1);
}

void run_formula(Tensor (*formula)(const Tensor&, const Axes&), Invocation& call, bool empty_means_none) {
  const Tensor& data = call.input(0);
  if (data.size() == 0) {
    Tensor result = call.allocate();
    broadcast_into(result, formula(data.reshaped({0}), {true}).as(result.element_type()));
    return;
  }
  const std::vector<std::int64_t> listed = call.has(1) ? call.input(1).to_integers() : std::vector<std::int64_t>();
  const Tensor result = formula(data, mark_axes(listed, data.rank(), empty_means_none));
  call.set(0, result.as(call.output_type()).reshaped(call.output_extents()));
}

template <auto formula>
constexpr auto run_reduce =
    [](const auto& op, Invocation& call) { run_formula(formula, call, op.noop_with_empty_axes); };

template <bool greatest>
constexpr auto run_position = [](const auto& search, Invocation& call) {
  const Tensor& data = call.input(0);
  const Tensor positions =
      find_extreme(data, resolve_axis(search.axis, data.rank()), greatest, search.select_last_index);
  call.set(0, positions.reshaped(call.output_extents()));
};

template <auto combine, int neutral>
constexpr auto run_cumulative = [](const auto& op, Invocation& call) {
  const Tensor& data = call.input(0);
  Tensor result = call.allocate();
  if (result.size() == 0) return;
  const std::size_t axis = resolve_axis(call.input(1).to_integers().front(), data.rank());
  const AroundAxis split(data.extents(), axis);
  dispatch_numbers(data.element_type(), [&]<class T>() {
    const T* const in = data.values<T>().data();
    T* const out = result.writable<T>().data();
    for (std::int64_t line = 0; line < split.outer * split.inner; ++line) {
      const std::int64_t start = line_start(split, line);
      T running = neutral;
      for (std::int64_t step = 0; step < split.size; ++step) {
        const std::int64_t at = start + ((op.reverse ? split.size - 1 - step : step) * split.inner);
        const T next = combine(running, in[at]);
        out[at] = op.exclusive ? running : next;
        running = next;
      }
    }
  });
};

// Moves the positions of a line's `count` best elements to the front of `order`. A NaN is greater than any number.
template <class T>
void rank_line(const T* line, std::int64_t stride, bool largest, std::span<std::int64_t> order, std::int64_t count) {
  const auto exceeds = [](T a, T b) { return b < a || (scalar::is_nan(a) && !scalar::is_nan(b)); };
  const auto precedes = [&](std::int64_t i, std::int64_t j) {
    const T a = line[(largest ? i : j) * stride];
    const T b = line[(largest ? j : i) * stride];
    return exceeds(a, b) || (!exceeds(b, a) && i < j);
  };
  std::ranges::iota(order, 0);
  std::partial_sort(order.begin(), order.begin() + count, order.end(), precedes);
}

void run_top_k(const op::TopK& top, Invocation& call) {
  const Tensor& data = call.input(0);
  Tensor values = call.allocate();
  Tensor positions = call.scratch(ElementType::int64, values.extents());
  call.set(1, positions);
  if (values.size() == 0) return;
  const std::size_t axis = resolve_axis(top.axis, data.rank());
  const AroundAxis from(data.extents(), axis);
  const AroundAxis to(values.extents(), axis);
  Tensor storage = call.scratch(ElementType::int64, {from.size});
  const std::span order = storage.writable<std::int64_t>();
  dispatch_numbers(data.element_type(), [&]<class T>() {
    for (std::int64_t line = 0; line < to.outer * to.inner; ++line) {
      const T* const in = data.values<T>().data() + line_start(from, line);
      T* const best = values.writable<T>().data() + line_start(to, line);
      std::int64_t* const where = positions.writable<std::int64_t>().data() + line_start(to, line);
      rank_line(in, from.inner, top.largest, order, to.size);
      for (std::int64_t i = 0; i < to.size; ++i) {
        best[i * to.inner] = in[order[i] * from.inner];
        where[i * to.inner] = order[i];
      }
    }
  });
}

}  // namespace

void add_reduction_kernels(KernelTable& table) {
  table.add<run_reduce<total<Reduction::sum>>, op::ReduceSum>(Operands::wide);
  table.add<run_reduce<total<Reduction::product>>, op::ReduceProd>(Operands::wide);
  table.add<run_reduce<total<Reduction::sum_of_squares>>, op::ReduceSumSquare>(Operands::wide);
  table.add<run_reduce<total<Reduction::sum_of_magnitudes>>, op::ReduceL1>(Operands::wide);
  table.add<run_reduce<mean>, op::ReduceMean>(Operands::wide);
  table.add<run_reduce<euclidean_norm>, op::ReduceL2>();
  table.add<run_reduce<log_sum>, op::ReduceLogSum>();
  table.add<run_reduce<log_sum_exp>, op::ReduceLogSumExp>();
  table.add<run_reduce<extreme<Reduction::maximum>>, op::ReduceMax>();
  table.add<run_reduce<extreme<Reduction::minimum>>, op::ReduceMin>();
  table.add<run_position<true>, op::ArgMax>(Operands::wide);
  table.add<run_position<false>, op::ArgMin>(Operands::wide);
  table.add<run_cumulative<scalar::add, 0>, op::CumSum>(Operands::wide);
  table.add<run_cumulative<scalar::multiply, 1>, op::CumProd>(Operands::wide);
  table.add<run_top_k, op::TopK>(Operands::wide);
}

}  // namespace nir
