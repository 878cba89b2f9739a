#pragma once

#include <memory>

#include "src/verify/search/tactic.hpp"

namespace nir::verifier {

/// Splits integer inputs between their values, and runs every point of a box once that is cheaper than splitting on.
std::unique_ptr<Tactic> make_code_splitter(const TacticContext& context);

}  // namespace nir::verifier
