#pragma once

#include "src/verify/certify/certifier.hpp"
#include "src/verify/search/split_chooser.hpp"
#include "tests/verify/networks.hpp"

namespace nir::test {

/// A box with the ranges of every `z` over it.
inline verifier::Domain examined(const verifier::FusedNetwork& fused, const Box& box) {
  const Query query = conjunction_over(box, {});
  verifier::Certifier certifier(fused, query, {});
  verifier::SplitChooser chooser(certifier);
  verifier::Domain domain{.cases = {0}, .inputs = box};
  chooser.begin(domain);
  certifier.examine(domain, chooser);
  return domain;
}

}  // namespace nir::test
