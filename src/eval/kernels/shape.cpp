#include <nir/ops/shape.hpp>

#include "nir/shapes/slices.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

void identity(Invocation& call) { call.set(0, call.data(0)); }

void shape(const op::Shape& op, Invocation& call) {
  call.set(0, call.cached([&] { return Tensor::list(axes_between(call.input(0).extents(), op.start, op.end)); }));
}

void size(Invocation& call) { call.set(0, Tensor::scalar(call.input(0).size())); }

void reshape(Invocation& call) { call.set(0, call.input(0).reshaped(call.output_extents())); }

}  // namespace

void add_shape_kernels(KernelTable& table) {
  table.add<identity, op::Identity>(Operands::stored);
  table.add<shape, op::Shape>(Operands::stored);
  table.add<size, op::Size>(Operands::stored);
  table.add<reshape, op::Reshape, op::Flatten, op::Squeeze, op::Unsqueeze>(Operands::stored);
}

}  // namespace nir
