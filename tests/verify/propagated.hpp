#pragma once

#include "src/verify/bounds/propagator.hpp"
#include "src/verify/search/split_chooser.hpp"
#include "tests/verify/networks.hpp"

namespace nir::test {

/// A box with its pre-activation bounds.
inline verifier::Domain propagated(const verifier::FusedNetwork& fused, const Box& box) {
  const Query query = conjunction_over(box, {});
  verifier::Propagator propagator(fused, query, {});
  verifier::SplitChooser chooser(propagator);
  verifier::Domain domain{.cases = {0}, .inputs = box};
  chooser.begin(domain);
  propagator.propagate(domain, chooser);
  return domain;
}

}  // namespace nir::test
