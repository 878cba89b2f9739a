#include <algorithm>

#include <nir/ops/qonnx.hpp>

#include "src/eval/compute/parallel.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

namespace qonnx = op::qonnx;

// The thresholds need not be in order.
template <class T>
void count_thresholds(const qonnx::MultiThreshold& op, const Tensor& input, const Tensor& table, Tensor& result) {
  const std::int64_t inner = element_count(std::span(input.extents()).subspan(op.channel_axis(input.rank()) + 1));
  const std::int64_t rows = table.extents()[0];
  const std::int64_t steps = table.extents()[1];
  const std::span<const T> x = input.values<T>();
  const std::span<const T> thresholds = table.values<T>();
  const std::span<T> y = result.writable<T>();
  parallel_for(input.size(), steps, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const auto is_reached = [value = x[i]](T threshold) { return value >= threshold; };
      const auto count = std::ranges::count_if(thresholds.subspan(i / inner % rows * steps, steps), is_reached);
      y[i] = (op.out_scale * static_cast<T>(count)) + op.out_bias;
    }
  });
}

void multi_threshold(const qonnx::MultiThreshold& op, Invocation& call) {
  Tensor result = call.allocate();
  dispatch_floats(call.output_type(), [&]<class T> { count_thresholds<T>(op, call.input(0), call.input(1), result); });
}

}  // namespace

void add_qonnx_kernels(KernelTable& table) { table.add<multi_threshold, qonnx::MultiThreshold>(); }

}  // namespace nir
