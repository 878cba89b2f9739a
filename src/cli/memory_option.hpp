#pragma once

#include <cstdint>
#include <string>

namespace nir::cli {

/// The bytes in a `--memory` such as "512M" or "1.5GiB". A bare number is in megabytes. Throws `Error` for anything
/// else.
std::int64_t parse_memory(const std::string& text);

}  // namespace nir::cli
