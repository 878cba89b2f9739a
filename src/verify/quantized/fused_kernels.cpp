#include "src/verify/quantized/fused_kernels.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/builder.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/structure.hpp>

#include "nir/splice.hpp"
#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/quantized/groups.hpp"

namespace nir::verifier {

FusedKernels::FusedKernels(const Graph& graph) : graph_(graph) {
  Builder builder;
  Values inputs;
  for (const ValueId input : graph.inputs()) {
    inputs.push_back(builder.input(fmt::format("input {}", inputs.size()), graph.type(input)));
  }
  Values both_forms;
  const auto offer_both = [&](Builder& scope, const Graph& within, const Node& node,
                              const Values& copies) -> std::optional<Values> {
    std::optional<FusedGroup> fused = &scope == &builder ? fuse_group(scope, within, node, copies) : std::nullopt;
    if (!fused) return {};
    const Value plain = copy_node(scope, node, copies, {.keep_names = false}).front();
    const Value choice =
        scope.input(fmt::format("fuse {}", kernels_.size()), Type::tensor(ElementType::boolean, Dims{}));
    kernels_.push_back(std::move(fused->kernel));
    both_forms.append_range(Values{plain, fused->result});
    return Values{scope.add(op::Where{}, {choice, fused->result, plain})};
  };
  Values results = builder.splice(graph, inputs, {.keep_names = false, .drop_unused = true, .rewrite = offer_both});
  results.append_range(both_forms);
  for (std::size_t i = 0; i < results.size(); ++i) builder.output(fmt::format("output {}", i), results[i]);
  if (!kernels_.empty()) switchable_.emplace(builder.finish(), EvaluatorOptions{.threads = 1});
}

// Fusing a group matters only where it changes the group's result, which is rare, so few choices need a run.
std::optional<std::string> FusedKernels::find(std::span<const double> inputs, const Test& test,
                                              const std::stop_token& stop) {
  if (!switchable_) return {};
  const std::size_t outputs = graph_.outputs().size();
  std::vector<std::vector<std::size_t>> choices(1);
  while (!choices.empty() && !stop.stop_requested()) {
    const std::vector<std::size_t> fused = std::move(choices.back());
    choices.pop_back();
    std::vector<Data> tensors = to_tensors(graph_, inputs);
    for (std::size_t group = 0; group < kernels_.size(); ++group) {
      tensors.emplace_back(Tensor::scalar(std::ranges::contains(fused, group)));
    }
    const std::vector<Data> results = switchable_->run(tensors);
    if (!fused.empty() && test(flatten(std::span(results).first(outputs)))) {
      const auto names = fused | std::views::transform([&](std::size_t group) { return kernels_[group]; });
      return fmt::format("{}", fmt::join(names, " and "));
    }
    for (std::size_t group = fused.empty() ? 0 : fused.back() + 1; group < kernels_.size(); ++group) {
      const std::size_t plain = outputs + (2 * group);
      if (results[plain].tensor() != results[plain + 1].tensor()) choices.emplace_back(fused).push_back(group);
    }
  }
  return {};
}

}  // namespace nir::verifier
