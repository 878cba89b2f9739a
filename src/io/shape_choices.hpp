#pragma once

#include <span>
#include <string>

#include <nir/load.hpp>

namespace nir::io {

// From the values of `--dim NAME=SIZE` and `--shape INPUT=SIZES`. Throws `Error` for one that is malformed, or given
// twice.
ShapeChoices parse_shape_choices(std::span<const std::string> dims, std::span<const std::string> shapes);

}  // namespace nir::io
