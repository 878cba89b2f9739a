// A branch and bound in a hundred lines: `branch_and_bound MODEL QUERY`. docs/guide/writing-a-verifier.md explains it.
// It prints "sat" and a counterexample, "unsat" for the model as a function of real numbers, or "unknown".
#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <numeric>
#include <stdexcept>
#include <vector>

#include <nir/nir.hpp>

namespace {

constexpr std::size_t most_domains = 200'000;

/// The inputs of a box that meet the splits.
struct Domain {
  nir::Box box;
  std::vector<nir::NeuronRange> splits;
};

/// Splits the input or the unstable ReLU that costs this row's bound the most.
std::array<Domain, 2> branch(const nir::Network& network, const Domain& domain, const nir::LinearBounds& bounds,
                             std::size_t row) {
  std::array halves{domain, domain};
  const auto& [lower, upper] = domain.box;
  std::size_t widest = 0;
  for (std::size_t i = 0; i < lower.size(); ++i) {
    if (upper[i] - lower[i] > upper[widest] - lower[widest]) widest = i;
  }
  double best = (upper[widest] - lower[widest]) * std::abs(bounds.weights.weights[(row * lower.size()) + widest]) / 2;
  std::optional<nir::LayerElement> neuron;
  for (std::uint32_t id = 0; id < network.layers().size(); ++id) {
    const nir::Box& z = bounds.pre_activations[id];
    for (std::uint32_t i = 0; i < z.lower.size() && kind_of(network[id]) == "relu"; ++i) {
      if (z.lower[i] >= 0 || z.upper[i] <= 0) continue;
      const double intercept = -z.lower[i] * z.upper[i] / (z.upper[i] - z.lower[i]);
      const double score = -bounds.coefficients[id].weights[(row * z.lower.size()) + i] * intercept;
      if (score <= best) continue;
      best = score;
      neuron = {.layer = id, .index = i};
    }
  }
  if (neuron) {
    halves[0].splits.push_back({.neuron = *neuron, .upper = 0});
    halves[1].splits.push_back({.neuron = *neuron, .lower = 0});
  } else {
    halves[0].box.upper[widest] = halves[1].box.lower[widest] = std::midpoint(lower[widest], upper[widest]);
  }
  return halves;
}

/// Where this row's linear bound is lowest.
std::vector<double> lowest_corner(const nir::Box& box, const nir::LinearBounds& bounds, std::size_t row) {
  std::vector<double> corner = box.lower;
  for (std::size_t i = 0; i < corner.size(); ++i) {
    if (bounds.weights.weights[(row * corner.size()) + i] < 0) corner[i] = box.upper[i];
  }
  return corner;
}

Domain whole(const nir::Region& region) {
  Domain domain;
  for (const nir::InputRange& range : region.box) {
    domain.box.lower.push_back(range.lower.rounded_down());
    domain.box.upper.push_back(range.upper.rounded_up());
  }
  return domain;
}

std::string decide(const nir::Problem& problem) {
  const nir::Query& query = problem.query;
  const nir::Verifier verifier(problem);
  const nir::LinearBounder bounder(problem.network);
  const auto sat = [&](const nir::Witness& at) { return "sat\n" + format_witness(query, at.inputs, at.outputs); };
  if (const auto witness = verifier.attack(query)) return sat(*witness);
  std::size_t domains = 0;
  for (const nir::Region& region : query.regions) {
    for (const nir::Case& bad : region.cases) {
      std::vector<nir::Constraint> constraints;
      for (const std::uint32_t index : bad) constraints.push_back(query.constraints[index]);
      for (std::vector open{whole(region)}; !open.empty();) {
        if (++domains > most_domains || constraints.empty()) return "unknown\n";
        const Domain domain = std::move(open.back());
        open.pop_back();
        const auto bounds = bounder.bound(domain.box, constraints, domain.splits);
        if (!bounds || std::ranges::max(bounds->lower) > 0) continue;
        const auto row = static_cast<std::size_t>(std::ranges::max_element(bounds->lower) - bounds->lower.begin());
        if (const auto witness = verifier.replay(query, lowest_corner(domain.box, *bounds, row))) return sat(*witness);
        open.append_range(branch(problem.network, domain, *bounds, row));
      }
    }
  }
  return "unsat\n";
}

}  // namespace

int main(int count, char** words) try {
  if (count != 3) throw std::runtime_error("usage: branch_and_bound MODEL QUERY");
  std::cout << decide(nir::pose(nir::load(words[1]).graph, nir::read_query(words[2])));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
