#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include <nir/cost.hpp>
#include <nir/ops/activation.hpp>
#include <nir/ops/shape.hpp>
#include <nir/ops/structure.hpp>

#include "src/eval/fusion.hpp"
#include "src/review/activations.hpp"

namespace nir {
namespace {

// Whether its result is its first operand's memory.
bool is_view(const Node& node) {
  if (node.op.is<op::Call>()) {
    return node.outputs.size() == 1 && std::ranges::all_of(node.bodies.front().graph->nodes(), [](const Node& inner) {
             return inner.op.is<op::Input>() || inner.op.is<op::Constant>() || is_view(inner);
           });
  }
  return node.op.is<op::Identity>() || node.op.is<op::Reshape>() || node.op.is<op::Flatten>() ||
         node.op.is<op::Squeeze>() || node.op.is<op::Unsqueeze>();
}

// Products, windows and data movement read other elements than the one that they write, and kernels on codes widen
// them.
bool can_overwrite(const Node& node) {
  return node.bodies.empty() && node.multiply_adds == 0 && !node.op.moves(0) && !node.op.name().ends_with("Pool") &&
         !node.op.is<op::Opaque>() && node.op.schema().quantization == QuantizationStyle::none;
}

// The greatest of some amounts. It keeps those of which none is certainly the greater.
class Maximum {
 public:
  void add(const Dim& amount) {
    const auto at_most = [](const Dim& a, const Dim& b) {
      return certainly_at_most(a, b) || certainly_at_most(0, review::with_larger_symbols(b - a));
    };
    constexpr std::size_t most_candidates = 32;
    is_unknown_ = is_unknown_ || amount.is_unknown() || candidates_.size() > most_candidates;
    if (is_unknown_ || std::ranges::any_of(candidates_, [&](const Dim& kept) { return at_most(amount, kept); })) return;
    std::erase_if(candidates_, [&](const Dim& kept) { return at_most(kept, amount); });
    candidates_.push_back(amount);
  }

  Dim value() const {
    if (is_unknown_) return {};
    Dim greatest = candidates_.front();
    for (const Dim& candidate : candidates_) greatest = max(greatest, candidate);
    return greatest;
  }

 private:
  std::vector<Dim> candidates_{0};
  bool is_unknown_ = false;
};

// Follows which blocks of memory exist as the nodes run.
class Occupancy {
 public:
  explicit Occupancy(const Graph& graph)
      : graph_(graph),
        is_left_out_(review::fixed_values(graph)),
        is_needed_(graph.needed_for(graph.output_values())),
        block_of_(graph.values().size()),
        reads_left_(graph.values().size()) {
    for (const ValueId output : graph.output_values()) ++reads_left_[output.index];
    for (const auto [node, is_needed] : std::views::zip(graph.nodes(), is_needed_)) {
      if (!is_needed) continue;
      for (const ValueId used : node.uses()) ++reads_left_[used.index];
    }
    for (const Node& node : graph.nodes()) leave_out_gate(node);
  }

  // The inputs of a body are its caller's to count.
  Dim peak(bool counts_inputs) {
    for (const ValueId input : graph_.inputs()) {
      ++reads_left_[input.index];  // the caller keeps it
      if (counts_inputs) allocate(input);
    }
    most_.add(held_);
    for (const auto [node, is_needed] : std::views::zip(graph_.nodes(), is_needed_)) {
      if (is_needed && !node.op.is<op::Input>() && !node.op.is<op::Capture>()) run(node);
    }
    return most_.value();
  }

 private:
  struct Block {
    Dim bytes;
    std::size_t values = 1;
  };

  // The Sigmoid of a Swish is never stored.
  void leave_out_gate(const Node& node) {
    if (node.outputs.empty()) return;
    const std::optional<Fusion> fusion =
        fusion_ending_in(node, graph_, [&](ValueId value) { return reads_left_[value.index] == 1; });
    const Node* const first = fusion ? fusion->earlier.front() : nullptr;
    if (first && first->op.is<op::Sigmoid>()) is_left_out_[first->outputs.front().index] = true;
  }

  void run(const Node& node) {
    if (review::has_own_bodies(node)) {
      for (const Body& body : node.bodies) most_.add(held_ + Occupancy(*body.graph).peak(/*counts_inputs=*/false));
    }
    for (const ValueId output : node.outputs) {
      if (is_left_out_[output.index]) continue;
      if (const ValueId source = output == node.outputs.front() ? memory_to_reuse(node) : ValueId()) {
        share(source, output);
      } else {
        allocate(output);
      }
    }
    most_.add(held_);
    for (const ValueId used : node.uses()) {
      if (--reads_left_[used.index] == 0) release(used);
    }
    for (const ValueId output : node.outputs) {
      if (reads_left_[output.index] == 0) release(output);
    }
  }

  ValueId memory_to_reuse(const Node& node) const {
    if (node.inputs.empty()) return {};
    if (is_view(node)) return node.inputs.front();
    if (!can_overwrite(node)) return {};
    for (const ValueId operand : node.inputs | std::views::take(2)) {
      if (!operand || reads_left_[operand.index] != 1) continue;
      const std::optional<std::size_t> block = block_of_[operand.index];
      if (block && blocks_[*block].values == 1 && graph_.type(operand) == graph_.type(node.outputs.front())) {
        return operand;
      }
    }
    return {};
  }

  void allocate(ValueId value) {
    block_of_[value.index] = blocks_.size();
    held_ = held_ + blocks_.emplace_back(review::bytes_of(graph_[value])).bytes;
  }

  void share(ValueId source, ValueId value) {
    const std::optional<std::size_t> block = block_of_[value.index] = block_of_[source.index];
    if (block) ++blocks_[*block].values;
  }

  void release(ValueId value) {
    const std::optional<std::size_t> block = block_of_[value.index];
    if (block && --blocks_[*block].values == 0) held_ = held_ - blocks_[*block].bytes;
  }

  const Graph& graph_;
  std::vector<bool> is_left_out_;
  std::vector<bool> is_needed_;
  std::vector<std::optional<std::size_t>> block_of_;
  std::vector<std::size_t> reads_left_;
  std::vector<Block> blocks_;
  Dim held_ = 0;
  Maximum most_;
};

}  // namespace

Dim peak_activation_bytes(const Graph& graph) { return Occupancy(graph).peak(/*counts_inputs=*/true); }

}  // namespace nir
