#include "checker/check.hpp"

#include <tbb/task_group.h>

#include "checker/steps.hpp"

namespace nir::recheck {
namespace {

constexpr std::uint64_t version = 1;
constexpr std::size_t deepest_split = 2048;
constexpr std::size_t most_bytes = 1 << 30;     // For the domains on one path of the tree.
constexpr std::size_t largest_task = 32 << 10;  // A block up to this size may go to another thread.

/// Walks the tree of splits, which covers each region by its form: a split is followed by both of its halves.
class Tree {
 public:
  Tree(const Network& network, const Query& query) : model_(network, query), passes_(std::cref(model_)) {}

  void check(Reader& reader) {
    reader.require(reader.natural() == model_.neuron_count(), "it is about a model with another number of neurons");
    tasks_.run_and_wait([&] {
      Steps steps(model_, passes_, reader);
      for (const Region& region : model_.query.regions) check_region(reader, steps, region);
      reader.require(reader.at_end(), "it goes on after the query's last case");
    });
  }

 private:
  void check_region(Reader& reader, Steps& steps, const Region& region) {
    for (std::size_t next = 0; next < region.cases.size();) {
      reader.require(!reader.at_end(), "it ends before the query's last case");
      Domain root{.region = &region, .z = std::vector<Range>(model_.neuron_count())};
      for (const InputRange& x : region.box) root.box.emplace_back(x.lower.rounded_down(), x.upper.rounded_up());
      root.cases.resize(reader.index(region.cases.size() - next + 1, "a block's count of cases"));
      std::size_t bounds = most_cuts(root.box);
      for (OpenCase& open : root.cases) bounds += region.cases[open.index = next++].size() + 2;
      const std::size_t bytes = (sizeof(Range) * root.z.size()) + (bounds * sizeof(double) * (root.box.size() + 8));
      const std::uint64_t size = reader.natural();
      hand_out(reader, steps, std::move(root), reader.position() + size, std::min(deepest_split, most_bytes / bytes));
    }
  }

  /// Checks the block that ends at `end`, here or in a task of its own. It may hold so many nested blocks.
  void hand_out(Reader& reader, Steps& steps, Domain domain, std::uint64_t end, std::size_t room) {
    const std::uint64_t start = reader.position();
    if (room == 0) reader.reject("its splits are too deep for the checker's memory");
    if (reader.is_streaming() && end - start <= largest_task && waiting_ < tbb::this_task_arena::max_concurrency()) {
      ++waiting_;
      tasks_.run([this, bytes = reader.bytes(end - start), domain = std::move(domain), start, end, room] {
        --waiting_;
        Reader own(bytes, start);
        Steps own_steps(model_, passes_, own);
        check_block(own, own_steps, domain, end, room);
      });
    } else {
      check_block(reader, steps, std::move(domain), end, room);
    }
  }

  void check_block(Reader& reader, Steps& steps, Domain domain, std::uint64_t end, std::size_t room) {
    if (tbb::is_current_task_group_canceling()) reader.reject("another part of it has failed");
    if (std::ranges::any_of(domain.box, &Range::is_empty)) domain.cases.clear();
    if (const std::optional kind = steps.take(domain, end)) {
      Domain lower = steps.split(*kind, domain);
      const std::uint64_t size = reader.natural();
      reader.require(reader.position() + size <= end, "a half is longer than its block");
      hand_out(reader, steps, std::move(lower), reader.position() + size, room - 1);
      hand_out(reader, steps, std::move(domain), end, room - 1);
    } else {
      reader.require(domain.cases.empty(), "a block ends while a case is open");
      reader.require(reader.position() <= end, "a step runs past the end of its block");
      while (reader.position() < end) reader.some(end - reader.position());
    }
  }

  Model model_;
  Passes passes_;
  std::atomic<int> waiting_ = 0;
  tbb::task_group tasks_;  // It throws the first exception of any task.
};

}  // namespace

void check(const Network& network, const Query& query, Reader& proof) {
  if (proof.bytes(8) != "nirproof") proof.reject("it is no proof of nir");
  if (const std::uint64_t found = proof.natural(); found != version) {
    proof.reject(fmt::format("it has version {}, and this checker reads version {}", found, version));
  }
  Tree(network, query).check(proof);
}

}  // namespace nir::recheck
