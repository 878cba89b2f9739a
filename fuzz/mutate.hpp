#pragma once

#include <optional>
#include <random>
#include <string>
#include <string_view>

namespace nir::fuzz {

// The model with a few fields changed, cleared, repeated or copied from elsewhere in it: still well-formed protobuf, so
// that it reaches the type rules and the kernels. Nothing if the bytes are no model to begin with.
std::optional<std::string> mutate_structure(std::string_view model, std::mt19937& random);

// The bytes with a few changed, and a stretch removed or repeated.
std::string mutate_bytes(std::string bytes, std::mt19937& random);

}  // namespace nir::fuzz
