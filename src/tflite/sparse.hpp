#pragma once

#include <cstddef>
#include <span>

#include "src/dialect/file.hpp"

namespace nir::tflite {

namespace stored {
struct SparsityParameters;
}

// The whole tensor, from the elements that are stored and the description of where they lie.
Tensor densified(dialect::File& file, const stored::SparsityParameters& layout, const Type& type,
                 std::span<const std::byte> elements);

}  // namespace nir::tflite
