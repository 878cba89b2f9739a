#pragma once

#include <functional>
#include <optional>

#include "src/verify/resources/deadline.hpp"
#include "src/verify/tasks/prepared_graph.hpp"

// What can be done for a query over the reals before the ordinary search, or in better variables.
namespace nir::verifier {

/// Whether the default options forbid a proof over the reals.
bool loses_precision(const Problem& problem, const VerifyOptions& options);

struct Shortcut {
  std::optional<VerifyResult> found;  ///< With a counterexample.
  std::optional<Query> left;          ///< Without the cases that are refuted, if there may be any.
};

/// By the range of a Softmax, and by bounds on derivatives.
Shortcut take_shortcuts(const PreparedGraph& model, const Query& query, const Deadline& deadline);

/// Nothing if there is no thin band, or if the search along it leaves no answer for the model's own inputs.
std::optional<VerifyResult> decide_along_bands(
    const PreparedGraph& model, const Query& query, const Deadline& deadline,
    const std::function<VerifyResult(const PreparedGraph&, const Query&)>& search);

}  // namespace nir::verifier
