#pragma once

#include <memory>

#include "src/verify/search/tactic.hpp"

namespace nir::verifier {

/// Runs alpha-CROWN on what the unstable comparisons depend on. No gradient passes a step, so no score leads there, and
/// a count of many steps, as of the pixels of a segmentation, is proved by deciding enough of them one by one.
std::unique_ptr<Tactic> make_step_tactic(const TacticContext& context);

}  // namespace nir::verifier
