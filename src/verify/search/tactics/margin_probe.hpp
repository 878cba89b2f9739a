#pragma once

#include <memory>
#include <stop_token>

#include "src/verify/search/tactic.hpp"

namespace nir::verifier {

/// Noise does not shrink with a box. This looks now and then for a single point that cannot be proved, and from then on
/// gives up every domain, since no splitting can succeed. All threads share `hopeless`, which it then stops.
std::unique_ptr<Tactic> make_margin_probe(const TacticContext& context, std::stop_source hopeless);

}  // namespace nir::verifier
