#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <nir/data.hpp>
#include <nir/traversal.hpp>

#include "src/report/text.hpp"

namespace nir::report {

/// A heading with the name and type, and then the elements: all of a small tensor, and the corners of a large one.
std::string abridged(std::string_view name, const Data& data, const Style& style);

}  // namespace nir::report
