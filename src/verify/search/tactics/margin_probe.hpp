#pragma once

#include <atomic>
#include <memory>

#include "src/verify/search/tactic.hpp"

namespace nir::verifier {

/// Noise does not shrink with a box. This looks now and then for a single point that cannot be proved, and from then on
/// gives up every domain, since no splitting can succeed. All threads share `hopeless`.
std::unique_ptr<Tactic> make_margin_probe(const TacticContext& context, std::atomic<bool>& hopeless);

}  // namespace nir::verifier
