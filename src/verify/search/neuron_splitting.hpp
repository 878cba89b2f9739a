#pragma once

#include <memory>

#include "src/verify/search/strategy.hpp"
#include "src/verify/search/worker_context.hpp"

namespace nir::verifier {

/// Bounds the neurons of a box once, for all of its cases, and then splits their ranges, a batch of branches at a time.
std::unique_ptr<Strategy> split_neurons(WorkerContext& context);

}  // namespace nir::verifier
