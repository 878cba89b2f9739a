#pragma once

#include <optional>
#include <vector>

#include <nir/builder.hpp>
#include <nir/evaluator.hpp>

namespace nir::dialect {

inline std::vector<Type> result_types(const Graph& graph, const Node& node) {
  std::vector<Type> types;
  for (const ValueId result : node.outputs) types.push_back(graph.type(result));
  return types;
}

// A scratch graph, in which an input stands in for each operand that is no constant.
class Sketch {
 public:
  explicit Sketch(const Values& operands) {
    for (const Value operand : operands) {
      if (!operand) {
        stand_ins.emplace_back();
      } else if (const std::optional<Tensor> constant = operand.info().constant) {
        stand_ins.push_back(builder.constant(*constant));
      } else {
        stand_ins.push_back(builder.input({}, operand.type()));
        arguments.push_back(operand);
      }
    }
  }

  Graph finish(const Values& results) {
    for (const Value result : results) builder.output({}, result);
    return builder.finish();
  }

  Builder builder{BuilderOptions{.fold = fold_constants}};
  Values stand_ins;
  Values arguments;
};

}  // namespace nir::dialect
