#include <optional>
#include <ranges>

#include <nir/evaluator.hpp>

#include "src/verify/lower/rules.hpp"

namespace nir::lowering {

std::vector<Elements> lower_movement(const Step& step) {
  Elements pool(1);  // Position 0 is the zero that the operator fills in.
  std::vector<std::optional<Tensor>> operands(step.operand_count());
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    if (!step.has(operand)) continue;
    if (!step.node().op.moves(operand)) {
      operands[operand] = step.setting(operand);
      continue;
    }
    const Elements elements = step.elements(operand);
    step.assembler().spend(elements.size());
    const std::vector<double> positions(std::from_range, std::views::iota(pool.size(), pool.size() + elements.size()));
    operands[operand] = Tensor::of(step.extents(operand), positions);
    pool.append_range(elements);
  }
  std::vector<Elements> results;
  for (const Tensor& moved : evaluate(step.node().op, operands, step.node().outputs.size())) {
    Elements& result = results.emplace_back();
    for (const double position : moved.values<double>()) result.push_back(pool.at(static_cast<std::size_t>(position)));
  }
  return results;
}

}  // namespace nir::lowering
