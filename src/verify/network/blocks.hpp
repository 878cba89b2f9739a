#pragma once

#include <vector>

#include <boost/align/aligned_allocator.hpp>

#include "src/verify/network/lanes.hpp"

namespace nir::verifier {

/// Room for blocks that starts on a cache line, even in a build whose own vectors need less.
template <AnyLanes Vector>
using Blocks = std::vector<Vector, boost::alignment::aligned_allocator<Vector, line_bytes>>;

}  // namespace nir::verifier
