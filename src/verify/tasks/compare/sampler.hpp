#pragma once

#include <cstddef>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/compare.hpp>
#include <nir/evaluator.hpp>

#include "src/verify/bounds/grid.hpp"
#include "src/verify/resources/deadline.hpp"

namespace nir::verifier {

/// Zero if the two are the same infinity or both NaN, and infinite if only one is NaN.
double difference_of(double first, double second);

double largest_difference(std::span<const double> one, std::span<const double> other);

/// `outputs` has the first model's and then the second's.
Observation observation_of(std::vector<double> inputs, std::span<const double> outputs);

/// Throws `Error` if the region is empty, or is not one of the graph's inputs.
void require_region(const Graph& graph, const Query& region);

/// The values of their types that a region's inputs may take. Where a range holds none, it is the nearest one.
Box typed_box(const Region& region, std::span<const Grid> grids);

std::vector<Grid> input_grids(const Graph& graph);

/// Runs two models that are side by side in one graph, and keeps the inputs at which they differ most.
class Sampler {
 public:
  explicit Sampler(const Graph& pair);

  /// Runs them at the nearest values of the inputs' types, and returns the difference.
  double run(std::vector<double> inputs);
  void note(Observation observation);

  /// Tries random points of the region, and then changes of the best, at least once and at most so many times.
  void explore(const Query& region, std::size_t runs, Seconds time_budget, const Deadline& deadline);

  /// After the first run.
  const Observation& worst() const { return *worst_; }
  const std::optional<Observation>& class_change() const { return class_change_; }

 private:
  Graph pair_;
  Evaluator evaluator_;
  std::vector<Grid> grids_;
  std::mt19937_64 random_;
  std::optional<Observation> worst_;
  std::optional<Observation> class_change_;
};

}  // namespace nir::verifier
