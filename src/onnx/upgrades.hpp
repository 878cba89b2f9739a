#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace nir::onnx {

struct Draft;

// An attribute that later became an operand.
struct MovedAttribute {
  enum class Holds : std::uint8_t {
    integers,     // a list
    one_integer,  // a number, and then a list of one
    integer,      // a number
    element,      // a float, and then a number of the first operand's type
  };

  std::string_view name;
  std::size_t position;
  Holds holds = Holds::integers;
};

// The attributes that this operator of the default domain has at this version in place of operands.
std::vector<MovedAttribute> moved_attributes(std::string_view op_type, std::int64_t version);

// The operator that took the place of a retired one, or else the same.
std::string_view successor(std::string_view op_type);

// Rewrites a node so that the newest opset gives it the meaning that it had in its own.
void upgrade(Draft& node);

}  // namespace nir::onnx
