#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include <nir/alignment.hpp>
#include <nir/builder.hpp>
#include <nir/evaluator.hpp>
#include <nir/ops/movement.hpp>

#include "src/passes/names.hpp"
#include "src/passes/same_layout.hpp"
#include "src/verify/tasks/compare/layouts.hpp"

namespace nir {
namespace verifier {
namespace {

/// How many dimensions are both fixed or both open. Nothing if two sizes contradict each other.
std::optional<int> likeness(const Dims& one, const Dims& other) {
  int alike = 0;
  for (const auto [a, b] : std::views::zip(one, other)) {
    if (a.is_number() && b.is_number() && a != b) return std::nullopt;
    alike += static_cast<int>(a.is_number() == b.is_number());
  }
  return alike;
}

/// The move that fits `own` to `wanted` best, if any fits.
std::optional<ChannelMove> move_between(const Type& own, const Type& wanted) {
  if (!own.shape || !wanted.shape || own.shape->size() != wanted.shape->size()) return std::nullopt;
  const bool are_fixed = own.extents() && wanted.extents();
  if (are_fixed && own.shape != wanted.shape && same_layout(*own.extents(), *wanted.extents())) return std::nullopt;
  std::optional<ChannelMove> best;
  std::optional<int> most;
  for (const ChannelMove move : channel_moves) {
    const std::optional<int> alike = likeness(moved(*own.shape, move), *wanted.shape);
    if (alike <= most) continue;
    most = alike;
    best = move;
  }
  return best;
}

Value transposed(Builder& builder, Value value, ChannelMove move) {
  if (move == ChannelMove::none) return value;
  Extents axes(std::from_range, std::views::iota(0Z, std::ssize(*value.type().shape)));
  return builder.add(op::Transpose{.perm = moved(std::move(axes), move)}, {value});
}

/// How a graph is to be called.
struct Interface {
  std::vector<Type> inputs;
  std::vector<ChannelMove> moves;  ///< Of the graph's own inputs into those.

  explicit Interface(const Graph& graph) : moves(graph.inputs().size(), ChannelMove::none) {
    for (const ValueId input : graph.inputs()) inputs.push_back(graph.type(input));
  }

  bool operator==(const Interface&) const = default;
};

/// The graph behind that interface, and with its outputs in the layouts of `model`, if there is one.
Graph wrapped(const Graph& graph, const Interface& interface, const Graph* model,
              std::vector<std::string>& moved_names) {
  Builder builder({.fold = fold_constants, .bodies_may_fail = true});
  Values arguments;
  for (const auto& [input, type] : std::views::zip(graph.inputs(), interface.inputs)) {
    arguments.push_back(builder.input(graph.name(input), type));
  }
  for (const auto [argument, input, move] : std::views::zip(arguments, graph.inputs(), interface.moves)) {
    argument = transposed(builder, argument, reversed(move));
    if (move != ChannelMove::none) moved_names.push_back(graph.name(input));
  }
  for (std::size_t i = 0; const Value result : builder.splice(graph, arguments)) {
    const std::string& name = graph.outputs()[i].name;
    const std::optional<ChannelMove> move =
        model ? move_between(result.type(), model->type(model->outputs()[i].value)) : std::nullopt;
    if (move.value_or(ChannelMove::none) != ChannelMove::none) moved_names.push_back(name);
    builder.output(name, transposed(builder, result, move.value_or(ChannelMove::none)));
    ++i;
  }
  return builder.finish();
}

bool outputs_need_moving(const Graph& graph, const Graph& model) {
  return std::ranges::any_of(std::views::zip(graph.outputs(), model.outputs()), [&](const auto& pair) {
    const auto& [own, wanted] = pair;
    return move_between(graph.type(own.value), model.type(wanted.value)) > ChannelMove::none;
  });
}

}  // namespace
}  // namespace verifier

Aligned align(const Graph& first, const Graph& second) {
  using namespace verifier;
  Aligned aligned{.first = first, .second = passes::in_order_of(second, first)};
  if (first.inputs().size() != second.inputs().size() || first.outputs().size() != second.outputs().size()) {
    return aligned;
  }
  Interface one(first);
  Interface other(aligned.second);
  for (const auto [wanted, own, move] : std::views::zip(one.inputs, other.inputs, other.moves)) {
    const std::optional<ChannelMove> found = move_between(own, wanted);
    if (!found) continue;
    move = *found;
    const Dims dims = moved(*own.shape, move);
    for (const auto [shared, dim] : std::views::zip(*wanted.shape, dims)) {
      // Some exporters write 0 for a batch of any size.
      if (dim.number() > 0) shared = dim;
    }
    own.shape = wanted.shape;
  }
  if (one != Interface(first)) aligned.first = wrapped(first, one, nullptr, aligned.transposed);
  if (other != Interface(aligned.second) || outputs_need_moving(aligned.second, aligned.first)) {
    aligned.second = wrapped(aligned.second, other, &aligned.first, aligned.transposed);
  }
  return aligned;
}

}  // namespace nir
