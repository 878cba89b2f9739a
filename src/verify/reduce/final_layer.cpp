#include "src/verify/reduce/final_layer.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>
#include <vector>

#include <nir/ops/normalization.hpp>
#include <nir/ops/reduction.hpp>

#include "nir/shapes/axes.hpp"
#include "src/verify/reduce/subgraph.hpp"

namespace nir::verifier {
namespace {

/// A query about the position may get this many constraints about scores.
constexpr std::size_t most_comparisons = 1 << 16;

/// Whether each constraint on the outputs from `first` on only says which of two in one line is the greater.
bool only_compares(const Query& query, std::size_t first, const Extents& extents, std::size_t axis) {
  const auto size = static_cast<std::size_t>(element_count(extents));
  const auto stride = static_cast<std::size_t>(element_count(std::span(extents).subspan(axis + 1)));
  const auto is_own = [&](const Term& term) { return term.index >= first && term.index - first < size; };
  const auto line_of = [&](const Term& term) {
    return std::pair((term.index - first) / stride / static_cast<std::size_t>(extents[axis]),
                     (term.index - first) % stride);
  };
  return std::ranges::all_of(query.constraints, [&](const Constraint& constraint) {
    const std::vector<Term>& terms = constraint.outputs;
    if (std::ranges::none_of(terms, is_own)) return true;
    return terms.size() == 2 && std::ranges::all_of(terms, is_own) && line_of(terms[0]) == line_of(terms[1]) &&
           terms[0].coefficient == -terms[1].coefficient && constraint.inputs.empty() && constraint.bound.sign() == 0;
  });
}

const Node* final_argmax(const Graph& graph) {
  if (graph.outputs().size() != 1) return nullptr;
  const Node& node = origin_of(graph, graph.outputs().front().value);
  const bool fits = node.op.is<op::ArgMax>() && graph.type(node.inputs.front()).extents() &&
                    graph.type(node.outputs.front()).size().number() == 1;
  return fits ? &node : nullptr;
}

/// Writes "the greatest score is at one of these positions" as cases about the scores.
class ArgMaxCases {
 public:
  ArgMaxCases(Query& query, std::uint32_t size, bool last_wins_ties)
      : query_(query), size_(size), last_wins_ties_(last_wins_ties) {}

  /// Adds the cases in which one of the allowed positions wins, and the `rest` holds.
  void add(Region& region, const Case& rest, const std::vector<bool>& allowed) {
    const auto count = static_cast<std::uint32_t>(std::ranges::count(allowed, true));
    const auto barred = static_cast<std::uint32_t>(std::ranges::find(allowed, false) - allowed.begin());
    if (count == size_) {
      region.cases.push_back(rest);
      return;
    }
    for (std::uint32_t winner = 0; winner < size_ && is_small(); ++winner) {
      if (!allowed[winner]) continue;
      Case& conjunction = region.cases.emplace_back(rest);
      // If only one is barred, it is enough to beat that one.
      for (std::uint32_t loser = 0; loser < size_; ++loser) {
        if (loser != winner && (count + 1 < size_ || loser == barred)) conjunction.push_back(beats(winner, loser));
      }
    }
  }

  bool is_small() const { return known_.size() <= most_comparisons; }

 private:
  std::uint32_t beats(std::uint32_t winner, std::uint32_t loser) {
    const auto [place, is_new] = known_.try_emplace({winner, loser}, query_.constraints.size());
    if (is_new) {
      const Number sign(winner < loser ? -1.0 : 1.0);
      query_.constraints.push_back({.outputs = {{.index = std::min(winner, loser), .coefficient = sign},
                                                {.index = std::max(winner, loser), .coefficient = -sign}},
                                    .strict = (winner < loser) == last_wins_ties_});
    }
    return place->second;
  }

  Query& query_;
  std::uint32_t size_;
  bool last_wins_ties_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> known_;
};

bool admits_position(const Constraint& constraint, std::uint32_t position) {
  if (constraint.outputs.empty()) return true;
  const Number sum = constraint.outputs.front().coefficient * Number(static_cast<double>(position));
  return constraint.strict ? sum < constraint.bound : sum <= constraint.bound;
}

}  // namespace

std::optional<std::vector<Output>> without_final_softmax(const Graph& graph, const Query& query) {
  std::vector<Output> outputs(std::from_range, graph.outputs());
  std::size_t first = 0;
  for (ValueId& value : outputs | std::views::transform(&Output::value)) {
    const std::optional<Extents> own = graph.type(value).extents();
    if (!own) break;
    const Node& node = origin_of(graph, value);
    std::optional<std::int64_t> axis;
    if (const auto* softmax = node.op.as<op::Softmax>()) axis = softmax->axis;
    if (const auto* softmax = node.op.as<op::LogSoftmax>()) axis = softmax->axis;
    const std::optional<Extents> extents = graph.type(node.outputs.front()).extents();
    if (axis && extents && only_compares(query, first, *extents, resolve_axis(*axis, extents->size()))) {
      value = node.inputs.front();
    }
    first += static_cast<std::size_t>(element_count(*own));
  }
  if (std::ranges::equal(outputs, graph.output_values(), {}, &Output::value)) return {};
  return outputs;
}

std::optional<Graph> without_final_argmax(const Graph& graph) {
  const Node* node = final_argmax(graph);
  if (node == nullptr) return {};
  const Output scores{.name = graph.outputs().front().name, .value = node->inputs.front()};
  return subgraph(graph, graph.inputs(), std::span(&scores, 1));
}

std::optional<Query> about_scores(const Graph& graph, const Query& query) {
  const Node* node = final_argmax(graph);
  const auto is_plain = [](const Constraint& constraint) {
    return constraint.outputs.empty() ||
           (constraint.inputs.empty() && constraint.outputs.size() == 1 && constraint.outputs.front().index == 0);
  };
  if (node == nullptr || !std::ranges::all_of(query.constraints, is_plain)) return {};
  const Extents extents = *graph.type(node->inputs.front()).extents();
  const auto size = static_cast<std::uint32_t>(element_count(extents));
  Query result{.version = query.version,
               .inputs = query.inputs,
               .outputs = {{.name = "scores", .shape = extents}},
               .constraints = query.constraints,
               .ball = query.ball};
  // Those about the position stay in place, unused, and still fit: it and the first score are both output 0.
  ArgMaxCases cases(result, size, node->op.as<op::ArgMax>()->select_last_index);
  for (const Region& region : query.regions) {
    std::map<Case, std::vector<bool>> allowed_with;
    for (const Case& conjunction : region.cases) {
      Case rest = conjunction;
      std::erase_if(rest, [&](std::uint32_t index) { return !query.constraints[index].outputs.empty(); });
      std::vector<bool>& allowed = allowed_with.try_emplace(std::move(rest), size, false).first->second;
      for (std::uint32_t position = 0; position < size; ++position) {
        const auto admits = [&](std::uint32_t index) { return admits_position(query.constraints[index], position); };
        if (std::ranges::all_of(conjunction, admits)) allowed[position] = true;
      }
    }
    Region restated{.box = region.box};
    for (const auto& [rest, allowed] : allowed_with) cases.add(restated, rest, allowed);
    if (!restated.cases.empty()) result.regions.push_back(std::move(restated));
  }
  return cases.is_small() ? std::optional(std::move(result)) : std::nullopt;
}

}  // namespace nir::verifier
