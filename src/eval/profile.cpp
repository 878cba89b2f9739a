#include <algorithm>
#include <chrono>
#include <cstdint>
#include <span>
#include <unordered_map>

#include <nir/profile.hpp>

#include "src/eval/admission.hpp"
#include "src/eval/compute/parallel.hpp"
#include "src/eval/plan.hpp"

namespace nir {
namespace {

// Times the steps of one run, and counts the storage that its values hold.
class Meter final : public Plan::Watcher {
 public:
  Meter(const Graph& graph, std::span<const Data> inputs, Profile& profile) : graph_(graph), profile_(profile) {
    for (const Data& input : inputs) count(input, 1);
    profile_.peak_bytes = std::max(profile_.peak_bytes, held_);
    start_ = Clock::now();
  }

  void ran(const Node& node, std::span<const Data> results) override {
    profile_.seconds[&node - graph_.nodes().data()] += std::chrono::duration<double>(Clock::now() - start_).count();
    for (const Data& result : results) count(result, 1);
    profile_.peak_bytes = std::max(profile_.peak_bytes, held_);
    start_ = Clock::now();
  }

  // The caller still holds an input.
  void frees(ValueId value, const Data& data) override {
    if (!std::ranges::binary_search(graph_.inputs(), value)) count(data, -1);
  }

 private:
  using Clock = std::chrono::steady_clock;

  void count(const Data& data, int change) {
    if (data.is_sequence()) {
      for (const Data& item : data.sequence()) count(item, change);
    }
    if (!data.is_tensor()) return;
    const Tensor& tensor = data.tensor();
    std::int64_t& holders = holders_[tensor.storage_id()];
    const bool was_held = holders > 0;
    holders += change;
    if (was_held != (holders > 0)) held_ += change * std::ssize(tensor.unaligned_bytes());
  }

  const Graph& graph_;
  Profile& profile_;
  std::unordered_map<const void*, std::int64_t> holders_;
  std::int64_t held_ = 0;
  Clock::time_point start_;
};

}  // namespace

Profile profile(const Graph& graph, const std::vector<Data>& inputs, std::int64_t runs,
                const EvaluatorOptions& options) {
  const std::vector<Data> stored = admitted_inputs(runnable(graph), inputs, options.precision);
  BufferPool buffers;
  Plan plan(graph, options.results.empty() ? graph.output_values() : options.results, options, buffers);
  Profile found{.seconds = std::vector<double>(graph.nodes().size())};
  runs = std::max<std::int64_t>(runs, 1);
  ThreadLimit(options.threads).run([&] {
    // The first run computes what no input affects, and the second packs the weights.
    plan.run(stored);
    plan.run(stored);
    for (std::int64_t run = 0; run < runs; ++run) {
      Meter meter(graph, stored, found);
      plan.run(stored, &meter);
    }
  });
  for (double& seconds : found.seconds) seconds /= static_cast<double>(runs);
  return found;
}

}  // namespace nir
