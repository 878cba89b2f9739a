#include <nir/ops/enclosure.hpp>

#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

void first_operand(Invocation& call) { call.set(0, call.data(0)); }

}  // namespace

void add_enclosure_kernels(KernelTable& table) { table.add<first_operand, op::Noise, op::Enclosed>(Operands::stored); }

}  // namespace nir
