#pragma once

#include <string>

#include <nir/graph.hpp>
#include <nir/model.hpp>
#include <nir/passes.hpp>

#include "src/report/json.hpp"
#include "src/report/text.hpp"

namespace nir::report {

struct Simplification {
  Graph before;
  Graph after;
  Agreement agreement;
};

/// Throws `Error` if the model's opset is too new to be folded, or if the result disagrees with it.
Simplification simplify_and_check(const Model& model);

/// A table of the nodes by operator, before and after, and how well the two graphs agree.
std::string summary(const Simplification& simplification, const Style& style);
Json describe(const Simplification& simplification);

}  // namespace nir::report
