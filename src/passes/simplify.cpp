#include <array>
#include <unordered_map>

#include <nir/evaluator.hpp>
#include <nir/passes.hpp>

#include "nir/splice.hpp"
#include "src/passes/site.hpp"
#include "src/passes/survey.hpp"
#include "src/passes/symbols.hpp"

namespace nir {
namespace {

using passes::Replacement;

// The first that applies to a node is taken.
constexpr std::array rewrites{passes::remove_identity,         passes::fold_constant,   passes::take_constant_branch,
                              passes::join_reshapes,           passes::join_transposes, passes::fuse_matmul_and_add,
                              passes::fold_batch_normalization};

// A round goes through whole chains, so real models settle in three or four.
constexpr int most_rounds = 10;

std::vector<std::uint32_t> count_users(const Graph& graph) {
  std::vector<std::uint32_t> users(graph.values().size());
  const std::vector<bool> needed = graph.needed_for(graph.output_values());
  for (std::size_t index = 0; index < needed.size(); ++index) {
    if (!needed[index]) continue;
    for (const ValueId used : graph.nodes()[index].uses()) ++users[used.index];
  }
  // Whoever runs the graph uses its outputs, and the graph around it may use what it captures.
  for (const Output& output : graph.outputs()) ++users[output.value.index];
  for (const ValueId capture : graph.captures()) ++users[capture.index];
  return users;
}

Graph copy_needed(const Graph& graph, Rewrite rewrite) {
  return rewritten(graph, fold_constants, {.drop_unused = true, .rewrite = std::move(rewrite)});
}

class Simplifier {
 public:
  explicit Simplifier(const Graph& graph) : may_round_(!passes::is_quantized(graph)) {}

  // Tells whether any rewrite applied.
  bool run_round(Graph& graph) {
    has_changed_ = false;
    users_.clear();
    graph = copy_needed(graph, std::bind_front(&Simplifier::rewrite, this));
    return has_changed_;
  }

 private:
  Replacement rewrite(Builder& builder, const Graph& graph, const Node& node, const Values& copies) {
    auto [users, is_new] = users_.try_emplace(&graph);
    if (is_new) users->second = count_users(graph);
    const passes::Site site{builder,       graph,      node,        copies, copies_of(node.inputs, copies),
                            users->second, may_round_, spare_bytes_};
    for (const auto attempt : rewrites) {
      if (Replacement replacement = attempt(site)) {
        has_changed_ = true;
        return replacement;
      }
    }
    return std::nullopt;
  }

  bool may_round_;
  std::int64_t spare_bytes_ = 64 << 10;
  bool has_changed_ = false;
  std::unordered_map<const Graph*, std::vector<std::uint32_t>> users_;
};

}  // namespace

Graph simplify(const Graph& graph) {
  Simplifier simplifier(graph);
  Graph simplified = passes::with_symbols_apart(graph);
  for (int round = 0; round < most_rounds; ++round) {
    if (!simplifier.run_round(simplified)) return passes::with_symbols_of(graph, simplified);
  }
  return passes::with_symbols_of(graph, copy_needed(simplified, {}));
}

}  // namespace nir
