#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include <nir/element_type.hpp>
#include <nir/verify.hpp>

#include "src/verify/bounds/problem.hpp"

namespace nir::verifier {

/// A model as it runs, between flat vectors.
struct Runnable {
  std::vector<ElementType> input_types;  ///< One for each element.
  std::function<std::vector<double>(std::span<const double>)> run;
  bool quantized = false;  ///< Its rounding is part of its meaning, so a witness is not checked again in float64.
};

/// Whether these values meet a case, in exact arithmetic.
bool meets(const Query& query, const Case& conjunction, std::span<const double> inputs,
           std::span<const double> outputs);

/// The same for an operand of a choice.
bool meets(const Query& query, const Alternative& alternative, std::span<const double> inputs,
           std::span<const double> outputs);

/// The same for what a query says beside its regions: its ball, its integers and its choices.
bool is_admitted(const Query& query, std::span<const double> inputs, std::span<const double> outputs);

/// Where a candidate comes from.
enum class Origin : bool { search, exact_solution };

/// The only source of a counterexample: moves the candidate onto values of the inputs' types, runs the model, and
/// checks the case in exact arithmetic.
std::optional<Witness> replay(const Problem& problem, const Runnable& model, const Candidate& candidate, Origin origin);

/// The same for whichever case of its region the candidate meets.
std::optional<Witness> replay_any_case(const Query& query, const Network& network, const Runnable& model,
                                       const Candidate& candidate);

}  // namespace nir::verifier
