#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace nir::io {

bool is_gzip(std::string_view bytes);

/// The contents of all members, with their checksums verified. `name` is for messages.
std::string inflate_gzip(std::string_view bytes, std::string_view name, std::size_t limit);

}  // namespace nir::io
