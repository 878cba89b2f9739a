#include "src/verify/search/tactic.hpp"
#include "src/verify/search/tactics/linear_tactic.hpp"
#include "src/verify/search/tactics/opaque_tactic.hpp"
#include "src/verify/search/tactics/step_tactic.hpp"
#include "src/verify/search/tactics/tightening_tactic.hpp"

namespace nir::verifier {

std::vector<std::unique_ptr<Tactic>> make_tactics(const TacticContext& context) {
  std::vector<std::unique_ptr<Tactic>> tactics;
  if (context.problem.fused.has_opaque_layer()) {
    tactics.push_back(std::make_unique<OpaqueTactic>(context));
    return tactics;
  }
  if (std::unique_ptr<Tactic> steps = make_step_tactic(context)) tactics.push_back(std::move(steps));
  tactics.push_back(std::make_unique<TighteningTactic>(context));
  if (context.problem.fused.only_relus) tactics.push_back(std::make_unique<LinearTactic>(context));
  return tactics;
}

}  // namespace nir::verifier
