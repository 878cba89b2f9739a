#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "src/verify/lower/evaluator_pool.hpp"
#include "src/verify/lower/perturbation.hpp"

namespace nir::lowering {

/// Runs an opaque part beside perturbed copies of it, and keeps how far each result has moved. For any number of
/// threads.
class RunWatch {
 public:
  explicit RunWatch(Graph part);

  /// The part's own results, flattened. Throws `Error` if it fails.
  std::vector<double> run(const std::vector<Data>& arguments);

  /// The node that is most to blame, if a result has moved by more than its limit.
  std::optional<InexactNode> find_excess(std::span<const double> limits);

 private:
  struct Worst {
    double error = 0;
    std::shared_ptr<const std::vector<Data>> arguments;
  };

  Graph part_;
  std::vector<InexactNode> nodes_;
  EvaluatorPool all_;
  std::mutex mutex_;
  std::vector<Worst> worst_;  // By result.
};

}  // namespace nir::lowering
