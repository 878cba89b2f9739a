#include "src/verify/reduce/differential_cases.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <utility>

#include "src/verify/bounds/problem.hpp"
#include "src/verify/reduce/differential.hpp"
#include "src/verify/resources/deadline.hpp"

namespace nir::verifier {
namespace {

/// Each coefficient is then within a rounding of a double, which the layer's `relative_error` covers.
bool has_plain_coefficients(const Constraint& constraint) {
  const auto is_plain = [](const Term& term) {
    return std::isnormal(term.coefficient.rounded_down()) && std::isnormal(term.coefficient.rounded_up());
  };
  return std::ranges::all_of(constraint.inputs, is_plain) && std::ranges::all_of(constraint.outputs, is_plain);
}

void add_row(SparseMap& map, const std::vector<Term>& terms) {
  for (const Term& term : terms) {
    map.entries.push_back({.column = term.index, .weight = term.coefficient.rounded_down()});
  }
  map.end_row();
}

void drop_refuted(Region& region, const Query& query, Network relaxed, const Box& box, const BoundsOptions& options) {
  SparseMap on_inputs{.columns = relaxed.input_size()};
  SparseMap on_outputs{.columns = relaxed.output_size()};
  std::map<std::uint32_t, std::size_t> rows;
  for (const std::uint32_t index : region.cases | std::views::join) {
    const Constraint& constraint = query.constraints[index];
    if (!has_plain_coefficients(constraint) || !rows.emplace(index, rows.size()).second) continue;
    add_row(on_inputs, constraint.inputs);
    add_row(on_outputs, constraint.outputs);
  }
  if (rows.empty()) return;
  relaxed.set_output(relaxed.add(rows.size(), {.terms = {{Network::input, on_inputs}, {relaxed.output(), on_outputs}},
                                               .relative_error = 0x1p-51}));
  const std::vector<double> least = compute_bounds(relaxed, box, options).output.lower;
  const auto is_refuted = [&](std::uint32_t index) {
    return rows.contains(index) && least[rows[index]] > query.constraints[index].bound.rounded_up();
  };
  std::erase_if(region.cases, [&](const Case& conjunction) { return std::ranges::any_of(conjunction, is_refuted); });
}

}  // namespace

void drop_cases_refuted_differentially(Query& query, const Network& network, const VerifyOptions& options) {
  VerifyOptions share = options;
  if (share.timeout) *share.timeout /= 2;
  const Deadline deadline(share);
  const BoundsOptions bounding{.threads = options.threads, .stop = deadline.token()};
  for (Region& region : query.regions) {
    Box box;
    enclose(region, box);
    std::optional<Network> relaxed = relax_differentially(network, box, bounding);
    if (!relaxed) break;
    drop_refuted(region, query, *std::move(relaxed), box, bounding);
  }
  std::erase_if(query.regions, [](const Region& region) { return region.cases.empty(); });
}

}  // namespace nir::verifier
