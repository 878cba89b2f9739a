#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <nir/data.hpp>

#include "src/report/text.hpp"

namespace nir::report {

/// A heading with the name and type, and then the elements: all of a small tensor, and the corners of a large one.
std::string abridged(std::string_view name, const Data& data, const Style& style);

/// A row-major position as an index, such as "[0,2,1]".
std::string index_text(const Extents& extents, std::int64_t position);

}  // namespace nir::report
