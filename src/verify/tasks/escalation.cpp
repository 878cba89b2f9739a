#include "src/verify/tasks/escalation.hpp"

#include <string>

namespace nir::verifier {

VerifyResult search_with_escalation(const SearchIn& search, const Deadline& deadline) {
  const VerifyResult first = search(Arithmetic::real, deadline.rest());
  if (!first.lost_precision) return first;

  VerifyResult result = search(Arithmetic::float32, deadline.rest());
  result.add_work_of(first);
  result.arithmetic = result.witness ? Arithmetic::real : Arithmetic::float32;
  if (result.verdict == Verdict::sat || result.verdict == Verdict::unsat) return result;

  // That search ends at the first input whose margin is too small, which may be far from a counterexample.
  std::string over_the_reals;
  if (!deadline.expired()) {
    VerifyOptions options = deadline.rest();
    options.arithmetic = Arithmetic::real;
    VerifyResult real = search(Arithmetic::real, options);
    real.add_work_of(result);
    if (real.witness) return real;
    if (real.verdict == Verdict::unsat) over_the_reals = "the property holds over the reals, but ";
    result.progress = real.progress;
    result.verdict = real.verdict == Verdict::timed_out ? Verdict::timed_out : Verdict::unknown;
  }
  result.lost_precision = first.lost_precision;
  result.reason =
      over_the_reals + to_string(*first.lost_precision) +
      (result.verdict == Verdict::timed_out ? ", and time ran out" : ", and no proof for float32 was found");
  return result;
}

}  // namespace nir::verifier
