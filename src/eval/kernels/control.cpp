#include <algorithm>
#include <limits>
#include <utility>

#include <nir/ops/control.hpp>
#include <nir/ops/structure.hpp>

#include "nir/shapes/axes.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/kernel_table.hpp"

// No rule runs before these kernels, so they check their own operands.
namespace nir {
namespace {

template <class T>
T single(const Data& data, std::string_view name) {
  const Tensor& tensor = data.tensor();
  if (tensor.size() != 1) reject(Fault::shape, "{} must have one element, but is {}", name, tensor.type());
  return tensor.values<T>().front();
}

void set_all(Invocation& call, std::vector<Data> results) {
  for (std::size_t i = 0; i < results.size(); ++i) call.set(i, std::move(results[i]));
}

Tensor with_own_strings(const Tensor& tensor) {
  return tensor.element_type() == ElementType::string ? tensor.owning_its_strings() : tensor;
}

Tensor slice_of(const Tensor& whole, std::size_t axis, std::int64_t index) {
  Extents extents = whole.extents();
  extents[axis] = 1;
  Tensor slice = Tensor::uninitialized(whole.element_type(), extents);
  extract_slices(whole, axis, index, slice);
  extents.erase(extents.begin() + static_cast<std::ptrdiff_t>(axis));
  return with_own_strings(slice.reshaped(std::move(extents)));
}

// `type` is the slices' as far as the graph knows it, for when there are none.
Tensor stack(const Invocation& call, const std::vector<Tensor>& slices, std::int64_t axis, const Type& type) {
  Extents extents = slices.empty() ? Extents{} : slices.front().extents();
  if (slices.empty() && type.shape) {
    for (const Dim& dim : *type.shape) extents.push_back(dim.number().value_or(0));
  }
  const std::size_t new_axis = resolve_axis(axis, extents.size() + 1);
  extents.insert(extents.begin() + static_cast<std::ptrdiff_t>(new_axis), std::ssize(slices));
  Tensor whole = call.scratch(type.element, extents);
  extents[new_axis] = 1;
  for (std::int64_t index = 0; const Tensor& slice : slices) {
    if (slice.extents() != slices.front().extents()) {
      reject(Fault::shape, "the iterations give different shapes to stack: {} and {}", slices.front().type(),
             slice.type());
    }
    index = append_slices(slice.reshaped(extents), new_axis, whole, index);
  }
  return with_own_strings(whole);
}

void run_constant(const op::Constant& constant, Invocation& call) { call.set(0, constant.value); }

void run_call(Invocation& call) {
  std::vector<Data> arguments;
  for (std::size_t i = 0; i < call.input_count(); ++i) {
    if (call.has(i)) arguments.push_back(call.data(i));
  }
  set_all(call, call.run_body(0, arguments));
}

void run_if(Invocation& call) { set_all(call, call.run_body(single<bool>(call.data(0), "the condition") ? 0 : 1, {})); }

void run_loop(Invocation& call) {
  const std::int64_t limit =
      call.has(0) ? single<std::int64_t>(call.data(0), "the trip count") : std::numeric_limits<std::int64_t>::max();
  // The iteration's number, the condition, and the carried values.
  std::vector<Data> state{Data(), call.has(1) ? call.data(1) : Tensor::scalar(true)};
  for (std::size_t i = 2; i < call.input_count(); ++i) state.push_back(call.data(i));
  const std::size_t carried = state.size() - 2;

  std::vector<std::vector<Tensor>> stacks(call.output_count() - carried);
  for (std::int64_t iteration = 0; iteration < limit && single<bool>(state[1], "the condition"); ++iteration) {
    state[0] = Tensor::scalar(iteration);
    std::vector<Data> results = call.run_body(0, state);
    for (std::size_t i = 0; i <= carried; ++i) state[i + 1] = std::move(results[i]);
    for (std::size_t i = 0; i < stacks.size(); ++i) stacks[i].push_back(results[1 + carried + i].tensor());
  }
  for (std::size_t i = 0; i < carried; ++i) call.set(i, state[i + 2]);
  for (std::size_t i = 0; i < stacks.size(); ++i) {
    call.set(carried + i, stack(call, stacks[i], 0, call.body_result(0, 1 + carried + i)));
  }
}

void run_scan(const op::Scan& scan, Invocation& call) {
  const auto scanned = static_cast<std::size_t>(scan.num_scan_inputs);
  const std::size_t carried = call.input_count() - scanned;
  const auto axis_of = [&](std::size_t i) { return resolve_axis(scan.input_axis(i), call.input(carried + i).rank()); };
  const std::int64_t length = call.input(carried).extents()[axis_of(0)];
  for (std::size_t i = 1; i < scanned; ++i) {
    const std::int64_t own = call.input(carried + i).extents()[axis_of(i)];
    require(own == length, Fault::shape, "the scanned operands differ in length: {} and {}", length, own);
  }

  std::vector<Data> arguments(call.input_count());
  for (std::size_t i = 0; i < carried; ++i) arguments[i] = call.data(i);
  std::vector<std::vector<Tensor>> stacks(call.output_count() - carried);
  for (std::int64_t step = 0; step < length; ++step) {
    for (std::size_t i = 0; i < scanned; ++i) {
      const std::int64_t index = scan.reverses_input(i) ? length - 1 - step : step;
      arguments[carried + i] = slice_of(call.input(carried + i), axis_of(i), index);
    }
    std::vector<Data> results = call.run_body(0, arguments);
    for (std::size_t i = 0; i < carried; ++i) arguments[i] = std::move(results[i]);
    for (std::size_t i = 0; i < stacks.size(); ++i) stacks[i].push_back(results[carried + i].tensor());
  }
  for (std::size_t i = 0; i < carried; ++i) call.set(i, arguments[i]);
  for (std::size_t i = 0; i < stacks.size(); ++i) {
    if (scan.reverses_output(i)) std::ranges::reverse(stacks[i]);
    call.set(carried + i, stack(call, stacks[i], scan.output_axis(i), call.body_result(0, carried + i)));
  }
}

}  // namespace

void add_control_kernels(KernelTable& table) {
  table.add<run_constant, op::Constant>(Operands::declared);
  table.add<run_call, op::Call>(Operands::stored);
  table.add<run_if, op::If>(Operands::stored);
  table.add<run_loop, op::Loop>(Operands::stored);
  table.add<run_scan, op::Scan>(Operands::stored);
}

}  // namespace nir
