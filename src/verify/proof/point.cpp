#include "src/verify/proof/point.hpp"

#include <algorithm>

namespace nir::verifier {

Verdict verdict_at_point(const Query& query, std::span<const double> point, const Outcomes& outcomes) {
  bool has_outcome = false;
  bool is_safe = query.regions.size() == 1;
  outcomes([&](BoxView outputs) {
    has_outcome = true;
    is_safe = is_safe && std::ranges::all_of(query.regions.front().cases, [&](const Case& conjunction) {
                return rules_out(query, conjunction, BoxView::of(point), outputs);
              });
  });
  return has_outcome && is_safe ? Verdict::unsat : Verdict::unknown;
}

}  // namespace nir::verifier
