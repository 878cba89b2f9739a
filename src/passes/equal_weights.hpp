#pragma once

#include <nir/builder.hpp>

namespace nir {

/// Lets a builder merge large constants by their contents too, among all the graphs that are copied with this rewrite.
/// By itself it goes by their storage, which two files never share.
Rewrite share_equal_weights();

}  // namespace nir
