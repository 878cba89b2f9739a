#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include <nir/evaluator.hpp>

#include "src/eval/fusion.hpp"
#include "src/eval/step.hpp"

namespace nir {

// The steps that compute some values of one graph, and a slot for each value, freed after its last use.
class Plan {
 public:
  // Sees the steps of one run, but not those within bodies.
  struct Watcher {
    virtual ~Watcher() = default;
    virtual void ran(const Node& node, std::span<const Data> results) = 0;
    virtual void frees(ValueId value, const Data& data) = 0;
  };

  Plan(const Graph& graph, std::vector<ValueId> results, const EvaluatorOptions& options, BufferPool& buffers);

  const Graph& graph() const { return graph_; }
  std::vector<Data> run(std::span<const Data> inputs, Watcher* watcher = nullptr);

 private:
  struct Entry {
    const Node* node;
    const Node* blamed;  // for a fault: of those that are fused, the first
    std::span<Data> outputs;
    Step step;
    std::vector<const Data*> inputs;
    std::vector<ValueId> last_uses;  // until `note_last_uses`, all that it reads and writes
  };

  // For a body of one of the parent's nodes.
  Plan(const Node& node, const Body& body, const Plan& parent, std::uint64_t place);

  void schedule();
  bool is_noted(const Node& node) const;
  std::unordered_map<const Node*, Fusion> find_fusions(std::vector<bool>& needed) const;
  void add_entry(const Node& node, const Node& blamed);
  void allow_overwriting(Entry& entry) const;
  void note_last_uses();
  void move_channels_last();
  void execute(std::vector<Entry>& entries, Watcher* watcher);
  void execute(Entry& entry);

  const Graph& graph_;
  std::vector<ValueId> results_;
  const EvaluatorOptions& options_;
  BufferPool& buffers_;
  std::uint64_t place_ = 0;
  // Whether the constants that the builder noted hold. With symbols they rest on the caller's keeping to them.
  bool trusts_notes_;
  std::optional<Diagnostic> failure_;
  std::vector<const Data*> captured_;

  std::vector<Data> slots_;
  std::vector<bool> is_constant_;
  std::unordered_map<const Node*, Fusion> fusions_;
  std::vector<const Node*> noted_;  // nodes whose results are known, and need no step
  std::vector<Entry> once_;         // what no input affects
  std::vector<Entry> each_run_;
  std::uint64_t runs_ = 0;
};

}  // namespace nir
