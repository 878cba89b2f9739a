#pragma once

#include <cstddef>

namespace nir::verifier {

/// The bytes that the machine has, or the container if that has fewer.
std::size_t machine_memory();

/// What a limit on the whole process leaves, beside all that it holds now.
std::size_t memory_left(std::size_t limit);

}  // namespace nir::verifier
