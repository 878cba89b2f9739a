#pragma once

#include <span>

#include "src/eval/plan.hpp"

namespace nir {

// Runs an operator that has no kernel through its expansion. Nobody observes the expansion's nodes, or hears of them.
class ExpandedNode {
 public:
  ExpandedNode(const Op& op, std::span<const Facts> operands, EvaluatorOptions options, BufferPool& buffers);

  void run(Invocation& call);

 private:
  Graph graph_;
  EvaluatorOptions options_;
  Plan plan_;
};

}  // namespace nir
