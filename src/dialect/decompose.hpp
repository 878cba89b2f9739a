#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <nir/builder.hpp>

// Ways to write an operator in simpler ones, for a dialect that lacks it. None leads back to where it began.
namespace nir::dialect {

struct Whole {
  const Op& op;
  const Values& operands;
  const std::vector<Type>& results;

  Value operator[](std::size_t operand) const { return operand < operands.size() ? operands[operand] : Value{}; }
  template <class Struct>
  const Struct& as() const {
    return *op.as<Struct>();
  }
};

struct Decomposition {
  std::string_view operators;
  // Gives no value if it does not apply.
  Values (*apply)(const Whole&);
};

std::span<const Decomposition> arithmetic_decompositions();
std::span<const Decomposition> layout_decompositions();

// Each is exact to the bit, and made of ONNX's operators.
Value spelled_out_rescale(const Op& op, const Values& operands);
Value spelled_out_quantize(const Values& operands);

}  // namespace nir::dialect
