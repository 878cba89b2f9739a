#pragma once

#include <optional>
#include <string>
#include <vector>

#include <nir/problem.hpp>

#include "src/report/json.hpp"
#include "src/report/verdict.hpp"

namespace nir::report {

/// What was asked, as a reader of the answer needs it.
struct Asked {
  const Problem& problem;
  std::vector<std::string> files;  ///< All that were read.
  std::vector<double> point;       ///< That the region is around, if it was given so, in the inputs' own values.
  std::vector<std::string> feature_names;  ///< May be empty.
};

/// Such as "class 1 becomes 0; 412 pixels move, by at most 1/255".
std::string summary_of_witness(const Asked& asked, const Witness& witness);

/// The answer's own document, with the question in words, the files' digests and nir's version.
Json describe(const Answer& answer, const Asked& asked);

/// The same as one HTML file, which also draws the counterexample or the closest input.
std::string evidence_page(const Answer& answer, const Asked& asked);

}  // namespace nir::report
