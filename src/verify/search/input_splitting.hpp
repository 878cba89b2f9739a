#pragma once

#include <cstddef>
#include <memory>

#include "src/verify/search/strategy.hpp"
#include "src/verify/search/worker_context.hpp"

namespace nir::verifier {

/// Bounds each box afresh, and halves it along an input.
std::unique_ptr<Strategy> split_inputs(WorkerContext& context);

/// What the shallowest stack of boxes takes that is of any use.
std::size_t least_stack_bytes(const FusedNetwork& network);

}  // namespace nir::verifier
