#pragma once

#include <cstddef>

namespace nir::verifier {

/// The bytes that the machine has, or the container if that has fewer.
std::size_t machine_memory();

}  // namespace nir::verifier
