#pragma once

#include <nir/query.hpp>
#include <nir/vnnlib.hpp>

#include "src/vnnlib/formula.hpp"

namespace nir::vnnlib {

/// Multiplies the formula out into the query's constraints and regions. Its first node is the root.
/// Cases whose box is empty are dropped. Unless the form is compact, it throws if an input of any other case lacks a
/// bound.
void expand(Formula& formula, Query& query, QueryForm form);

[[noreturn]] void fail_unbounded(const Query& query, std::size_t input, bool upper, bool in_every_case);

}  // namespace nir::vnnlib
