#include "src/verify/tasks/escalation.hpp"

#include <string>

#include "src/verify/proof/verdict.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

VerifyResult cover_rounding(const SearchIn& search, const Deadline& deadline, const SearchWithNoise& with_noise) {
  VerifyResult noisy;
  if (with_noise) {
    VerifyOptions options = deadline.rest();
    options.proof = false;
    if (options.timeout) *options.timeout *= tuning::schedule::share_with_noise;
    noisy = with_noise(options);
    if (noisy.witness || is_unsat(noisy.verdict)) return noisy;
  }
  VerifyResult result = search(Arithmetic::float32, deadline.rest());
  result.add_work_of(noisy);
  if (noisy.standing) result.standing = noisy.standing;
  result.arithmetic = result.witness ? Arithmetic::real : Arithmetic::float32;
  return result;
}

}  // namespace

VerifyResult search_with_escalation(const SearchIn& search, const Deadline& deadline,
                                    const SearchWithNoise& with_noise) {
  VerifyResult first = search(Arithmetic::real, deadline.rest());
  if (!first.lost_precision) return first;

  VerifyResult result = cover_rounding(search, deadline, with_noise);
  result.add_work_of(first);
  VerifyOptions options = deadline.rest();
  options.arithmetic = Arithmetic::real;
  if (result.arithmetic == Arithmetic::real) result.why_no_proof = first.why_no_proof;
  // What holds however the model rounds holds over the reals too, and that much a file can show.
  if (is_unsat(result.verdict) && options.proof && first.why_no_proof.empty()) {
    const VerifyResult real = search(Arithmetic::real, options);
    result.add_work_of(real);
    result.proof = real.proof;
    result.why_no_proof = "the search for a proof over the reals ended without one";
  }
  if (result.verdict == Verdict::sat || is_unsat(result.verdict)) return result;

  // That search ends at the first input whose margin is too small, which may be far from a counterexample.
  std::string over_the_reals;
  if (!deadline.expired()) {
    options.proof = false;
    VerifyResult real = search(Arithmetic::real, options);
    real.add_work_of(result);
    if (real.witness) return real;
    if (is_unsat(real.verdict)) over_the_reals = "the property holds over the reals, but ";
    result.progress = real.progress;
    result.standing = real.standing;
    result.verdict = real.verdict == Verdict::timed_out ? Verdict::timed_out : Verdict::unknown;
  }
  if (!result.lost_precision) result.lost_precision = first.lost_precision;
  result.reason =
      over_the_reals + to_string(*result.lost_precision) +
      (result.verdict == Verdict::timed_out ? ", and time ran out" : ", and no proof for float32 was found");
  return result;
}

}  // namespace nir::verifier
