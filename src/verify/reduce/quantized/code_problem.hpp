#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include <nir/query.hpp>

#include "src/verify/bounds/problem.hpp"
#include "src/verify/reduce/quantized/input_codes.hpp"
#include "src/verify/reduce/quantized/input_terms.hpp"

namespace nir::verifier {

/// A query restated for the part of a model between its first quantizers and its last dequantizers. The codes of
/// each counterexample are one of it, and `realise` leads back. It serves one thread at a time.
class CodeProblem {
 public:
  /// The query must fit the graph. Under `real_inputs`, the ranges of float inputs are left as they are.
  CodeProblem(const Graph& graph, const Query& query, bool real_inputs);

  const Graph& core() const { return core_; }

  /// Its integer inputs range over integers. Regions that hold none are left out.
  const Query& query() const { return query_; }

  /// The position in the original query of one of this one's regions.
  std::size_t original_region(std::size_t region) const { return origins_[region]; }

  /// An input of the model, in a region, that has the candidate's codes and meets its case with these outputs of the
  /// core.
  Realisation realise(const Candidate& codes, std::span<const double> outputs);

 private:
  Graph flat_;
  InputCodes front_;
  Graph core_;
  Query exact_;  // Its constraints are on the core's outputs, but on the model's own inputs.
  Query query_;
  std::optional<InputTerms> terms_;
  std::vector<std::size_t> origins_;
  std::vector<Box> boxes_;  // For each region, of the model's own inputs.
};

}  // namespace nir::verifier
