#pragma once

#include <cstddef>

namespace nir::verifier {

/// The bytes that the machine has, or the container if that has fewer.
std::size_t machine_memory();

/// What a limit leaves beside what is held, but never next to nothing.
std::size_t memory_left(std::size_t limit, std::size_t held);

/// Throws `Error` if so many bytes exceed a limit that the user chose, or else the machine.
void require_memory(std::size_t needed, std::size_t limit);

}  // namespace nir::verifier
