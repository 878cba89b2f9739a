#pragma once

#include <mutex>
#include <utility>
#include <vector>

#include <nir/evaluator.hpp>

namespace nir::lowering {

/// Runs a graph for any number of threads.
class EvaluatorPool {
 public:
  explicit EvaluatorPool(Graph graph) : graph_(std::move(graph)) {}

  const Graph& graph() const { return graph_; }

  std::vector<Data> run(const std::vector<Data>& inputs) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) idle_.emplace_back(graph_, EvaluatorOptions{.threads = 1});
    Evaluator evaluator = std::move(idle_.back());
    idle_.pop_back();
    lock.unlock();
    std::vector<Data> results = evaluator.run(inputs);
    lock.lock();
    idle_.push_back(std::move(evaluator));
    return results;
  }

 private:
  Graph graph_;
  std::mutex mutex_;
  std::vector<Evaluator> idle_;
};

}  // namespace nir::lowering
