#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <utility>
#include <vector>

#include <nir/ops/pooling.hpp>

#include "nir/shapes/window.hpp"
#include "src/eval/compute/broadcast.hpp"
#include "src/eval/compute/pooler.hpp"
#include "src/eval/compute/reduce.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

// The pooler, or null after setting results that are empty.
template <class Struct>
const Pooler* pooler_unless_empty(const Struct& op, Invocation& call) {
  if (element_count(call.output_extents()) == 0) {
    for (std::size_t output = 0; output < call.output_count(); ++output) call.allocate(output);
    return nullptr;
  }
  return &call.cached([&] {
    call.allocate();  // refuses a result that is past the limit, before the plan grows with it
    return Pooler(window_attributes(op), call.input(0).extents(), call.returns_channels_last());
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

void max_pool(const op::MaxPool& op, Invocation& call) {
  const Pooler* const pooler = pooler_unless_empty(op, call);
  if (!pooler) return;
  Tensor result = call.allocate();
  pooler->maximum(call.input(0), result);
  if (call.output_count() == 1) return;
  Tensor indices = call.allocate(1);
  pooler->position_of_maximum(call.input(0), indices);
  for (std::int64_t& index : indices.writable<std::int64_t>()) {
    if (op.storage_order && index >= 0) index = column_major(index, pooler->window());
  }
}

// How many taps each output of a plane averages.
Tensor tap_counts(const Window& window, bool counts_padding) {
  std::vector<double> counts{1};
  Extents extents{1, 1};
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
  const Pooler* const pooler = pooler_unless_empty(op, call);
  if (!pooler) return;
  Tensor result = call.allocate();
  pooler->sum(call.input(0), result);
  const Tensor counts = call.arranged(tap_counts(pooler->window(), op.count_include_pad).as(call.output_type()));
  result = call.arranged(result);
  dispatch_floats(call.output_type(), [&]<class T>() {
    map_elements<T, T, T>(result, [](T sum, T count) { return sum / std::max(count, T{1}); }, result, counts);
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
  const Pooler* const pooler = pooler_unless_empty(op, call);
  if (!pooler) return;
  const auto p = static_cast<double>(op.p);
  Tensor sums = call.scratch(ElementType::float64, call.output_extents());
  pooler->sum(powers(call.input(0), p), sums);
  call.set(0, powers(sums, 1 / p).as(call.output_type()));
}

Tensor pool_globally(Reduction reduction, const Tensor& values, const Invocation& call) {
  call.scratch(values.element_type(), call.output_extents());  // an empty operand can have a result past the limit
  const std::int64_t channels = element_count(call.output_extents());
  const Tensor rows = values.reshaped({channels, values.size() / std::max<std::int64_t>(channels, 1)});
  return reduce(reduction, rows, {false, true}).reshaped(call.output_extents());
}

void global_max_pool(Invocation& call) { call.set(0, pool_globally(Reduction::maximum, call.input(0), call)); }

void global_average_pool(Invocation& call) {
  const std::int64_t count = element_count(spatial(call.input(0).extents()));
  Tensor means = pool_globally(Reduction::sum, call.input(0), call);
  dispatch_floats(call.output_type(), [&]<class T>() {
    for (T& mean : means.writable<T>()) mean /= static_cast<T>(count);
  });
  call.set(0, means);
}

void global_lp_pool(const op::GlobalLpPool& op, Invocation& call) {
  const auto p = static_cast<double>(op.p);
  call.set(0, powers(pool_globally(Reduction::sum, powers(call.input(0), p), call), 1 / p).as(call.output_type()));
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
