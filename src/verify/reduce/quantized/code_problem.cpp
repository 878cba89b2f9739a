#include "src/verify/reduce/quantized/code_problem.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>

#include "src/passes/inlining.hpp"
#include "src/verify/attack/replay.hpp"
#include "src/verify/bounds/grid.hpp"
#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/reduce/quantized/output_codes.hpp"
#include "src/verify/reduce/subgraph.hpp"

namespace nir::verifier {
namespace {

std::vector<std::size_t> constrained_inputs(const Query& query) {
  std::vector<std::size_t> inputs;
  for (const Constraint& constraint : query.constraints) {
    inputs.append_range(constraint.inputs | std::views::transform(&Term::index));
  }
  return inputs;
}

/// The values of their types that a region's inputs can take. A float's range that holds none stands for the nearest.
std::optional<Box> representable_box(const Region& region, std::span<const ElementType> types) {
  Box box;
  for (const auto& [range, type] : std::views::zip(region.box, types)) {
    const double lower = range.lower.rounded_down();
    const double upper = range.upper.rounded_up();
    if (bit_width(type) == 64 && is_integer(type) && std::max(-lower, upper) >= 0x1p52) {
      throw Error(Failure::unsupported, "unbounded-input",
                  fmt::format("the bounds of input {}, an integer, must be below 2^52 in magnitude", box.lower.size()));
    }
    const Grid grid(type);
    const std::optional<Grid::Run> inside = grid.inside(range);
    if (!inside && is_integer(type)) return {};
    box.lower.push_back(inside ? inside->first : grid.nearest(lower));
    box.upper.push_back(inside ? inside->last : grid.nearest(upper));
  }
  return box;
}

}  // namespace

CodeProblem::CodeProblem(const Graph& graph, const Query& query, bool real_inputs)
    : flat_(passes::inline_bodies(graph)),
      front_(flat_, constrained_inputs(query)),
      exact_{.constraints = query.constraints} {
  core_ = subgraph(flat_, front_.values(), restate_on_output_codes(flat_, exact_.constraints));
  const std::vector<ElementType> types = input_types(flat_);
  for (const auto& [index, region] : std::views::enumerate(query.regions)) {
    std::optional<Box> box = representable_box(region, types);
    if (!box) continue;
    const Box codes = front_.encode(*box);
    Region& restated = query_.regions.emplace_back(Region{.cases = region.cases});
    for (std::size_t i = 0; i < types.size(); ++i) {
      const InputRange typed{.lower = Number(codes.lower[i]), .upper = Number(codes.upper[i])};
      restated.box.push_back(real_inputs && !is_integer(types[i]) ? region.box[i] : typed);
    }
    origins_.push_back(index);
    boxes_.push_back(*std::move(box));
  }
  query_.constraints = exact_.constraints;
  const auto is_its_own_code = [&](const Ball::Axis& axis) { return real_inputs || is_integer(types[axis.input]); };
  if (query.ball && input_types(core_) == types && std::ranges::all_of(query.ball->axes, is_its_own_code)) {
    query_.ball = query.ball;
  }
  if (std::vector<std::size_t> constrained = constrained_inputs(query); !constrained.empty() && !boxes_.empty()) {
    terms_.emplace(front_, constrained, boxes_);
    for (Constraint& constraint : query_.constraints) terms_->restate(constraint);
  }
  tighten_to_integers(core_, query_.constraints);
}

Realisation CodeProblem::realise(const Candidate& codes, std::span<const double> outputs) {
  const Case& conjunction = query_.regions[codes.region].cases[codes.case_index];
  if (!meets(query_, conjunction, codes.inputs, outputs)) return {};
  std::optional<std::vector<double>> inputs = front_.decode(codes.inputs, boxes_[codes.region]);
  if (!inputs || !terms_) return {.inputs = std::move(inputs)};
  return terms_->realise(exact_, conjunction, *std::move(inputs), boxes_[codes.region], outputs);
}

}  // namespace nir::verifier
