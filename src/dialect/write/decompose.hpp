#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "src/dialect/write/ir_node.hpp"

// Ways to write an operator in simpler ones, for a dialect or an opset that lacks it. None leads back to where it
// began.
namespace nir::dialect {

// The same node in simpler ones, if there is a way.
std::optional<Values> decomposed(const IrNode& whole);

struct Decomposition {
  std::string_view operators;
  // Gives no value if it does not apply.
  Values (*apply)(const IrNode&);
};

std::span<const Decomposition> layout_decompositions();
std::span<const Decomposition> product_decompositions();
std::span<const Decomposition> older_forms();

// Those that name the operator, in the order in which to try them.
std::vector<const Decomposition*> ways_for(const Op& op, bool with_older_forms);

// Each is exact to the bit, and made of ONNX's operators.
Value spelled_out_rescale(const Op& op, const Values& operands);
Value spelled_out_quantize(const Op& op, const Values& operands);
Value spelled_out_high_product(const Values& operands);

}  // namespace nir::dialect
