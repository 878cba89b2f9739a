#pragma once

#include <string_view>

#include <nir/graph.hpp>

namespace expression {

/// A model of a function such as `fn f(x, w) = let h = relu(x * w) in h + h`. Each parameter is an input of float32[N],
/// and the output, of the same type, has the function's name.
///
///     function = "fn" name "(" name {"," name} ")" "=" sum
///     sum      = product {("+" | "-") product}
///     product  = factor {("*" | "/") factor}
///     factor   = number | name | name "(" sum ")" | "-" factor | "(" sum ")" | "let" name "=" sum "in" sum
///
/// Throws `std::invalid_argument` with the line and column of a mistake.
nir::Graph compile(std::string_view source);

}  // namespace expression
