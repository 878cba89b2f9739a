#include <algorithm>
#include <functional>
#include <ranges>
#include <string_view>
#include <unordered_map>

#include <fmt/format.h>
#include <nir/builder.hpp>
#include <nir/evaluator.hpp>
#include <nir/ops/cast.hpp>
#include <nir/ops/shape.hpp>
#include <nir/ops/structure.hpp>
#include <nir/passes.hpp>

namespace nir {
namespace {

[[noreturn]] void refuse(std::string message) { throw Error(Failure::usage, "models-mismatch", std::move(message)); }

/// The builder merges large constants by their storage alone, which two files never share.
class WeightPool {
 public:
  Tensor first_equal(const Tensor& tensor) {
    if (tensor.element_type() == ElementType::string) return tensor;
    const std::span<const std::byte> bytes = tensor.bytes();
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    std::vector<Tensor>& alike = by_hash_[std::hash<std::string_view>()(text)];
    const auto found = std::ranges::find(alike, tensor);
    return found == alike.end() ? alike.emplace_back(tensor) : *found;
  }

 private:
  std::unordered_map<std::size_t, std::vector<Tensor>> by_hash_;
};

// Equal sizes are not enough: [32,32,3] for [3,32,32] would feed the two with different pictures.
bool same_layout(Extents first, Extents second) {
  std::erase(first, 1);
  std::erase(second, 1);
  return first == second ||
         (std::min(first.size(), second.size()) <= 1 && element_count(first) == element_count(second));
}

Value adapted(Builder& builder, Value shared, const Graph& graph, ValueId input) {
  const Type given = shared.type();
  const Type& wanted = graph.type(input);
  if (given == wanted) return shared;
  const bool converts = given.element == wanted.element || (is_float(given.element) && is_float(wanted.element));
  if (!converts || !given.extents() || !wanted.extents() || !same_layout(*given.extents(), *wanted.extents())) {
    refuse(
        fmt::format(R"(the models must take the same inputs, but the first has "{}" as {} and the second "{}" as {})",
                    builder.graph().name(shared.id), to_string(given), graph.name(input), to_string(wanted)));
  }
  if (given.shape != wanted.shape) {
    shared = builder.add(op::Reshape{.allowzero = true}, {shared, builder.constant(Tensor::list(*wanted.extents()))});
  }
  return given.element == wanted.element ? shared : builder.add(op::Cast{.to = wanted.element}, {shared});
}

void check_outputs(const Graph& first, const Graph& second) {
  if (first.outputs().size() != second.outputs().size()) {
    refuse(fmt::format("the models must give the same outputs, but the first has {} and the second {}",
                       first.outputs().size(), second.outputs().size()));
  }
  for (const auto& [left, right] : std::views::zip(first.outputs(), second.outputs())) {
    const Type& one = first.type(left.value);
    const Type& other = second.type(right.value);
    if (!one.extents() || !other.extents() || same_layout(*one.extents(), *other.extents())) continue;
    refuse(
        fmt::format(R"(the models must give the same outputs, but the first has "{}" as {} and the second "{}" as {})",
                    left.name, to_string(one), right.name, to_string(other)));
  }
}

}  // namespace

Graph side_by_side(const Graph& first, const Graph& second) {
  if (first.inputs().size() != second.inputs().size()) {
    refuse(fmt::format("the models must take the same inputs, but the first has {} and the second {}",
                       first.inputs().size(), second.inputs().size()));
  }
  check_outputs(first, second);
  Builder builder({.fold = fold_constants, .bodies_may_fail = true});
  Values shared;
  for (const ValueId input : first.inputs()) shared.push_back(builder.input(first.name(input), first.type(input)));
  WeightPool weights;
  const Rewrite pool_weights = [&](Builder& scope, const Graph&, const Node& node, const Values&) {
    const auto* constant = node.op.as<op::Constant>();
    return constant ? std::optional(Values{scope.constant(weights.first_equal(constant->value))}) : std::nullopt;
  };
  for (const Graph& graph : {first, second}) {
    Values arguments;
    for (const auto& [value, input] : std::views::zip(shared, graph.inputs())) {
      arguments.push_back(adapted(builder, value, graph, input));
    }
    const Values results = builder.splice(graph, arguments, {.rewrite = pool_weights});
    for (const auto& [output, result] : std::views::zip(graph.outputs(), results)) builder.output(output.name, result);
  }
  return builder.finish();
}

}  // namespace nir
