#include <algorithm>
#include <numeric>
#include <utility>

#include <nir/ops/indexing.hpp>

#include "nir/shapes/axes.hpp"
#include "nir/shapes/slices.hpp"
#include "src/eval/compute/scalar.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

using Positions = std::vector<std::int64_t>;

// Runs of `length` elements in a flat tensor, numbered from its start.
struct Runs {
  Positions numbers;
  std::int64_t length = 1;
};

// What `locate` makes of the indices, which is worked out only once if they are constant.
template <class Locate>
const auto& located(Invocation& call, const Locate& locate) {
  auto& kept = call.cached([] { return std::optional<decltype(locate())>(); });
  return kept && call.is_constant(1) ? *kept : kept.emplace(locate());
}

void gather(const op::Gather& op, Invocation& call) {
  const Tensor& data = call.input(0);
  const std::size_t axis = resolve_axis(op.axis, data.rank());
  const Positions& positions = located(call, [&] { return resolve_indices(call.input(1), data.extents()[axis]); });
  Tensor result = call.allocate();
  take_slices(data, axis, positions, result);
}

Runs element_runs(const Extents& data, const Tensor& indices, std::int64_t given_axis) {
  const Extents& box = indices.extents();
  const std::size_t axis = resolve_axis(given_axis, data.size());
  Runs runs{resolve_indices(indices, data[axis])};
  Extents strides = row_major(data).strides;
  const std::int64_t index_stride = std::exchange(strides[axis], 0);
  Extents place(box.size());
  std::int64_t base = 0;
  for (std::int64_t& number : runs.numbers) {
    number = base + (number * index_stride);
    for (std::size_t i = box.size(); i-- > 0;) {
      base += strides[i];
      if (++place[i] < box[i]) break;
      base -= strides[i] * std::exchange(place[i], 0);
    }
  }
  return runs;
}

Runs slice_runs(const Extents& data, const Tensor& indices, std::int64_t batch_dims) {
  const auto rows = std::span(indices.extents()).first(indices.rank() - 1);
  const auto sizes = std::span(data).subspan(batch_dims, indices.extents().back());
  Runs runs{.length = element_count(std::span(data).subspan(batch_dims + sizes.size()))};
  if (runs.length == 0) return runs;
  const std::int64_t count = element_count(rows);
  const std::int64_t per_batch = element_count(rows.subspan(batch_dims));
  const std::int64_t* coordinate = indices.values<std::int64_t>().data();
  runs.numbers.reserve(count);
  for (std::int64_t row = 0; row < count; ++row) {
    std::int64_t number = batch_dims == 0 ? 0 : row / per_batch;
    for (const std::int64_t size : sizes) number = (number * size) + resolve_index(*coordinate++, size);
    runs.numbers.push_back(number);
  }
  return runs;
}

// The same elements of a tensor of this size, in runs as long as can be. Exporters write an assignment to a slice as
// an index for each of its elements.
Runs lengthened(Runs runs, std::int64_t size) {
  if (runs.numbers.empty()) return runs;
  const std::int64_t count = std::ssize(runs.numbers);
  std::int64_t factor = std::gcd(size / runs.length, count);
  for (std::int64_t i = 0; i < count && factor > 1; ++i) {
    if (i == 0 || runs.numbers[i] != runs.numbers[i - 1] + 1) factor = std::gcd(factor, std::gcd(i, runs.numbers[i]));
  }
  if (factor == 1) return runs;
  Runs longer{.length = runs.length * factor};
  for (std::int64_t i = 0; i < count; i += factor) longer.numbers.push_back(runs.numbers[i] / factor);
  return longer;
}

const Runs& located_runs(Invocation& call, Runs (*find)(const Extents&, const Tensor&, std::int64_t),
                         std::int64_t attribute) {
  const Tensor& data = call.input(0);
  return located(call, [&] { return lengthened(find(data.extents(), call.input(1), attribute), data.size()); });
}

void read_runs(const Tensor& data, const Runs& runs, Tensor& result) {
  if (result.size() > 0) take_slices(data.reshaped({data.size() / runs.length, runs.length}), 0, runs.numbers, result);
}

void gather_elements(const op::GatherElements& op, Invocation& call) {
  Tensor result = call.allocate();
  read_runs(call.input(0), located_runs(call, element_runs, op.axis), result);
}

void gather_nd(const op::GatherND& op, Invocation& call) {
  Tensor result = call.allocate();
  read_runs(call.input(0), located_runs(call, slice_runs, op.batch_dims), result);
}

Tensor copy_of(const Invocation& call, const Tensor& tensor) {
  Tensor copy = call.scratch(tensor.element_type(), tensor.extents());
  std::ranges::copy(tensor.bytes(), copy.writable_bytes().begin());
  return copy;
}

// The first operand, with the updates in place of these runs.
Tensor overwritten(const Invocation& call, const Tensor& updates, const Runs& runs) {
  Tensor result = copy_of(call, call.input(0));
  dispatch_width(result.element_type(), [&]<class T>() {
    const T* from = updates.values<T>().data();
    T* to = result.writable<T>().data();
    for (const std::int64_t number : runs.numbers) {
      std::copy_n(from, runs.length, to + (number * runs.length));
      from += runs.length;
    }
  });
  return result;
}

template <class T>
T reduced(op::ScatterReduction reduction, T held, T update) {
  switch (reduction) {
    case op::ScatterReduction::add:
      return scalar::add(held, update);
    case op::ScatterReduction::mul:
      return scalar::multiply(held, update);
    case op::ScatterReduction::max:
      return scalar::maximum(held, update);
    default:
      return scalar::minimum(held, update);
  }
}

ElementType arithmetic_type(ElementType type) {
  if (is_float(type)) return type == ElementType::float64 ? type : ElementType::float32;
  return type == ElementType::uint64 ? type : ElementType::int64;
}

void scatter(Invocation& call, const Runs& runs, op::ScatterReduction reduction) {
  if (reduction == op::ScatterReduction::none) {
    call.set(0, overwritten(call, call.input(2), runs));
    return;
  }
  const ElementType type = arithmetic_type(call.output_type());
  Tensor result = copy_of(call, call.input(0).as(type));
  const Tensor updates = call.input(2).as(type);
  dispatch<float, double, std::int64_t, std::uint64_t>(type, [&]<class T>() {
    const T* update = updates.values<T>().data();
    const std::span<T> elements = result.writable<T>();
    for (const std::int64_t number : runs.numbers) {
      for (T& held : elements.subspan(number * runs.length, runs.length)) held = reduced(reduction, held, *update++);
    }
  });
  call.set(0, result.as(call.output_type()));
}

void scatter_elements(const op::ScatterElements& op, Invocation& call) {
  scatter(call, located_runs(call, element_runs, op.axis), op.reduction);
}

void scatter_nd(const op::ScatterND& op, Invocation& call) {
  scatter(call, located_runs(call, slice_runs, 0), op.reduction);
}

// Where a batch's update of `length` slices starts in a cache of `capacity`.
std::int64_t write_start(op::CacheMode mode, std::int64_t index, std::int64_t length, std::int64_t capacity) {
  if (mode == op::CacheMode::circular) return ((index % capacity) + capacity) % capacity;
  require(index >= 0 && index <= capacity - length, Fault::value,
          "an update of length {} at index {} does not fit a cache of length {}", length, index, capacity);
  return index;
}

void tensor_scatter(const op::TensorScatter& op, Invocation& call) {
  const Tensor& update = call.input(1);
  if (update.size() == 0) {
    call.set(0, call.data(0));
    return;
  }
  const std::size_t axis = resolve_axis(op.axis, update.rank());
  const AroundAxis cache(call.input(0).extents(), axis);
  const std::int64_t length = update.extents()[axis];
  const std::int64_t per_batch = cache.outer / update.extents()[0];
  Runs runs{.length = cache.inner};
  for (std::int64_t block = 0; block < cache.outer; ++block) {
    const std::int64_t index = call.has(2) ? call.input(2).values<std::int64_t>()[block / per_batch] : 0;
    const std::int64_t start = write_start(op.mode, index, length, cache.size);
    for (std::int64_t i = 0; i < length; ++i) runs.numbers.push_back((block * cache.size) + ((start + i) % cache.size));
  }
  call.set(0, overwritten(call, update, runs));
}

void one_hot(const op::OneHot& op, Invocation& call) {
  Tensor result = call.allocate();
  if (result.size() == 0) return;
  const AroundAxis around(result.extents(), resolve_axis(op.axis, result.rank()));
  const Tensor indices = call.input(0).as(ElementType::int64);
  const bool may_be_negative = !is_unsigned(call.input(0).element_type());
  fill_with(result, call.input(2));
  dispatch_width(result.element_type(), [&]<class T>() {
    const T on = call.input(2).values<T>()[1];
    const std::int64_t* index = indices.values<std::int64_t>().data();
    T* block = result.writable<T>().data();
    for (std::int64_t outer = 0; outer < around.outer; ++outer, block += around.size * around.inner) {
      for (std::int64_t inner = 0; inner < around.inner; ++inner, ++index) {
        const std::int64_t position = *index < 0 && may_be_negative ? *index + around.size : *index;
        if (position >= 0 && position < around.size) block[(position * around.inner) + inner] = on;
      }
    }
  });
}

}  // namespace

void add_indexing_kernels(KernelTable& table) {
  table.add<gather, op::Gather>(Operands::stored);
  table.add<gather_elements, op::GatherElements>(Operands::stored);
  table.add<gather_nd, op::GatherND>(Operands::stored);
  table.add<scatter_elements, op::ScatterElements>(Operands::stored);
  table.add<scatter_nd, op::ScatterND>(Operands::stored);
  table.add<tensor_scatter, op::TensorScatter>(Operands::stored);
  table.add<one_hot, op::OneHot>(Operands::stored);
}

}  // namespace nir
