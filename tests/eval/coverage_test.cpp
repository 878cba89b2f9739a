#include <gtest/gtest.h>
#include <nir/ops/structure.hpp>

#include "nir/expansions/expansion.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

// `nir ops` calls every operator with a struct evaluated. The evaluator itself handles constants and bodies.
TEST(Kernels, EveryOperatorHasOne) {
  KernelTable table;
  add_all_kernels(table);
  for (const Schema* schema : all_schemas()) {
    if (schema->domain == structural_domain || schema == &op::Constant::schema || !schema->bodies.empty()) continue;
    EXPECT_TRUE(table.kernels.contains(schema) || has_expansion(*schema)) << schema->name;
  }
}

}  // namespace
}  // namespace nir
