#include "src/verify/bounds/lattice.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

/// About this many neurons are run between two looks at the stop.
constexpr std::size_t neurons_per_batch = std::size_t{1} << 18;

/// A lower bound on a sum, and the magnitude that its rounding is relative to.
struct LeastSum {
  double value = 0;
  double size = 0;

  void add(std::span<const Term> terms, std::span<const double> lower, std::span<const double> upper) {
    for (const Term& term : terms) {
      const double coefficient = term.coefficient.rounded_down();
      const double end = coefficient < 0 ? upper[term.index] : lower[term.index];
      value += coefficient * end;
      size += (std::abs(coefficient) + underflow_error) * std::max(-lower[term.index], upper[term.index]);
    }
  }
};

bool must_fail(const Constraint& constraint, std::span<const double> point, std::span<const double> lower,
               std::span<const double> upper) {
  LeastSum sum;
  sum.add(constraint.inputs, point, point);
  sum.add(constraint.outputs, lower, upper);
  const double rounding = sum_error(constraint.inputs.size() + constraint.outputs.size()) * sum.size;
  return sum.value - rounding - underflow_error > constraint.bound.rounded_up();
}

/// Steps to the next point of the box. False after the last.
bool advance(std::vector<double>& point, const Box& box) {
  for (std::size_t i = point.size(); i-- > 0;) {
    if (point[i] < box.upper[i]) {
      ++point[i];
      return true;
    }
    point[i] = box.lower[i];
  }
  return false;
}

}  // namespace

bool rules_out(const Query& query, const Case& conjunction, std::span<const double> point,
               std::span<const double> lower, std::span<const double> upper) {
  return std::ranges::any_of(conjunction,
                             [&](std::uint32_t i) { return must_fail(query.constraints[i], point, lower, upper); });
}

void Lattice::round_inwards(Domain& domain) const {
  Box& box = domain.inputs;
  for (std::size_t i = 0; i < box.lower.size(); ++i) {
    if (!problem_->is_integer(i)) continue;
    box.lower[i] = std::ceil(box.lower[i]);
    box.upper[i] = std::floor(box.upper[i]);
    if (box.lower[i] > box.upper[i]) domain.cases.clear();
  }
}

double Lattice::count_points(const Box& box) const {
  double count = 1;
  for (std::size_t i = 0; i < box.lower.size(); ++i) {
    if (box.lower[i] != box.upper[i]) count *= problem_->is_integer(i) ? box.upper[i] - box.lower[i] + 1 : infinity;
  }
  return count;
}

Judgement Lattice::enumerate(Domain& domain, const PointOracle& oracle) {
  if (domain.inputs.lower == domain.inputs.upper) {
    Judgement found = oracle(domain.region, domain.cases, domain.inputs.lower);
    if (found.kind == Judgement::Kind::safe && !stop_.stop_requested()) domain.cases.clear();
    return found;
  }
  if (!ibp_) ibp_.emplace(problem_->fused);
  const Query& query = problem_->query;
  const std::size_t batch =
      max_block_lanes * (1 + (neurons_per_batch / max_block_lanes / problem_->fused.neuron_count));
  std::vector<double> next = domain.inputs.lower;
  std::vector<double> points;
  const auto point_at = [&](std::size_t index) { return std::span(points).subspan(index * next.size(), next.size()); };
  std::map<std::size_t, std::vector<std::uint32_t>> open;  // By point.
  const auto sift = [&](std::size_t point, std::span<const double> lower, std::span<const double> upper) {
    for (const std::uint32_t index : domain.cases) {
      const Case& conjunction = query.regions[domain.region].cases[index];
      if (!rules_out(query, conjunction, point_at(point), lower, upper)) open[point].push_back(index);
    }
  };

  for (bool more = true; more; open.clear(), points.clear()) {
    std::size_t count = 0;
    for (; more && count < batch; ++count, more = advance(next, domain.inputs)) points.append_range(next);
    ibp_->run(count, points, sift);
    for (auto& [point, cases] : open) {
      if (stop_.stop_requested()) return {};
      std::ranges::sort(cases);
      cases.erase(std::ranges::unique(cases).begin(), cases.end());
      Judgement found = oracle(domain.region, cases, point_at(point));
      if (found.kind != Judgement::Kind::safe) return found;
    }
    if (stop_.stop_requested()) return {};
  }
  domain.cases.clear();
  return {};
}

}  // namespace nir::verifier
