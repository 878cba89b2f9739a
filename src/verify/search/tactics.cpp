#include "src/verify/search/tactic.hpp"

namespace nir::verifier {

std::vector<std::unique_ptr<Tactic>> make_tactics([[maybe_unused]] const TacticContext& context) {
  std::vector<std::unique_ptr<Tactic>> tactics;
  return tactics;
}

}  // namespace nir::verifier
