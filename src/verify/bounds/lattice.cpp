#include "src/verify/bounds/lattice.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "src/verify/bounds/constraints.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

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

Judgement decide_point(Domain& domain, const PointOracle& oracle, const std::stop_token& stop) {
  Judgement found = oracle(domain.region, domain.cases, domain.inputs.lower, stop);
  if (std::holds_alternative<Safe>(found) && !stop.stop_requested()) domain.cases.clear();
  return found;
}

}  // namespace

void round_inwards(const Problem& problem, Domain& domain) {
  Box& box = domain.inputs;
  for (std::size_t i = 0; i < box.lower.size(); ++i) {
    if (!problem.is_integer(i)) continue;
    box.lower[i] = std::ceil(box.lower[i]);
    box.upper[i] = std::floor(box.upper[i]);
    if (box.lower[i] > box.upper[i]) domain.cases.clear();
  }
}

double count_points(const Problem& problem, const Box& box) {
  double count = 1;
  for (std::size_t i = 0; i < box.lower.size(); ++i) {
    if (box.lower[i] != box.upper[i]) count *= problem.is_integer(i) ? box.upper[i] - box.lower[i] + 1 : infinity;
  }
  return count;
}

Judgement Lattice::enumerate(Domain& domain, const PointOracle& oracle) {
  round_inwards(*problem_, domain);
  if (domain.proved() || !(count_points(*problem_, domain.inputs) < infinity)) return {};
  if (domain.inputs.lower == domain.inputs.upper) {
    return decide_point(domain, oracle, stop_);
  }
  if (!ibp_) ibp_.emplace(problem_->fused);
  const Query& query = problem_->query;
  const std::size_t batch =
      max_block_lanes * (1 + (tuning::enumeration::neurons_per_batch / max_block_lanes / problem_->fused.neuron_count));
  std::vector<double> next = domain.inputs.lower;
  std::vector<double> points;
  const auto point_at = [&](std::size_t index) { return std::span(points).subspan(index * next.size(), next.size()); };
  std::map<std::size_t, std::vector<std::uint32_t>> open;  // By point.
  const auto sift = [&](std::size_t point, std::span<const double> lower, std::span<const double> upper) {
    for (const std::uint32_t index : domain.cases) {
      const Case& conjunction = query.regions[domain.region].cases[index];
      if (!rules_out(query, conjunction, BoxView::of(point_at(point)), {lower, upper})) open[point].push_back(index);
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
      Judgement found = oracle(domain.region, cases, point_at(point), stop_);
      if (!std::holds_alternative<Safe>(found)) return found;
    }
    if (stop_.stop_requested()) return {};
  }
  domain.cases.clear();
  return {};
}

}  // namespace nir::verifier
