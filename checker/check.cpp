#include "checker/check.hpp"

#include <atomic>
#include <utility>

#include <fmt/format.h>
#include <tbb/task_group.h>

#include "checker/steps.hpp"

namespace nir::recheck {
namespace {

constexpr std::uint64_t version = 1;
constexpr std::size_t deepest_split = 2048;
constexpr std::size_t most_bytes = std::size_t{4} << 30;  // For all the domains that are open at once.
constexpr std::size_t largest_task = 32 << 10;            // A block up to this size may go to another thread.

/// Walks the tree of input splits, which covers each region by its form: a split is followed by both of its halves.
class Checker {
 public:
  Checker(const Network& network, const Query& query) : model_(network, query), passes_(model_) {}

  std::uint64_t run(Reader& reader) {
    if (reader.bytes(8) != "nirproof") reader.reject("it is no proof of nir");
    if (const std::uint64_t found = reader.natural(); found != version) {
      reader.reject(fmt::format("it has version {}, and this checker reads version {}", found, version));
    }
    if (const std::uint64_t neurons = reader.natural(); neurons != model_.neuron_count()) {
      throw Invalid(reader.position(),
                    fmt::format("it is about {} neurons, but the model has {}", neurons, model_.neuron_count()));
    }
    tasks_.run_and_wait([&] {
      Steps steps(model_, passes_, reader);
      for (const Region& region : model_.query.regions) check_region(reader, steps, region);
      if (!reader.at_end()) throw Invalid(reader.position(), "it goes on after the query's last case");
    });
    return domains_;
  }

 private:
  /// Counts a domain's memory for as long as it lives.
  class Reservation {
   public:
    Reservation(std::atomic<std::size_t>& total, const Domain& domain) : total_(total), bytes_(domain.bytes()) {
      total_ += bytes_;
    }
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation() { total_ -= bytes_; }

   private:
    std::atomic<std::size_t>& total_;
    std::size_t bytes_;
  };

  void check_region(Reader& reader, Steps& steps, const Region& region) {
    for (std::size_t next = 0; next < region.cases.size();) {
      if (reader.at_end()) throw Invalid(reader.position(), "it ends before the query's last case");
      Domain root{.region = &region, .z = std::vector<Range>(model_.neuron_count())};
      for (const InputRange& range : region.box)
        root.box.push_back({range.lower.rounded_down(), range.upper.rounded_up()});
      root.cases.resize(reader.index(region.cases.size() - next + 1, "the number of cases in a block"));
      for (OpenCase& open : root.cases) open.index = next++;
      const std::uint64_t size = reader.natural();
      hand_out(reader, steps, std::move(root), reader.position() + size, 0);
    }
  }

  /// Checks the block that ends at `end`, here or in a task of its own.
  void hand_out(Reader& reader, Steps& steps, Domain domain, std::uint64_t end, std::size_t depth) {
    const std::uint64_t start = reader.position();
    const bool is_wanted =
        waiting_ < 2 * tbb::this_task_arena::max_concurrency() && bytes_ + domain.bytes() < most_bytes / 64;
    if (!reader.is_streaming() || end < start || end - start > largest_task || !is_wanted) {
      check_block(reader, steps, std::move(domain), end, depth);
      return;
    }
    ++waiting_;
    tasks_.run([this, bytes = reader.bytes(end - start), domain = std::move(domain), start, end, depth] {
      --waiting_;
      Reader own(bytes, start);
      Steps own_steps(model_, passes_, own);
      check_block(own, own_steps, domain, end, depth);
    });
  }

  void check_block(Reader& reader, Steps& steps, Domain domain, std::uint64_t end, std::size_t depth) {
    ++domains_;
    const Reservation reservation(bytes_, domain);
    if (depth > deepest_split || bytes_ > most_bytes) reader.reject("it is too deep, or needs too much memory");
    if (tbb::is_current_task_group_canceling()) reader.reject("another part of it has failed");
    if (steps.take(domain, end)) {
      const std::size_t input = reader.index(domain.box.size(), "the input of a split");
      const double at = reader.real();
      const std::uint64_t size = reader.natural();
      if (reader.position() + size > end) reader.reject("a half is longer than its block");
      Domain lower = domain;
      lower.box[input].upper = std::min(lower.box[input].upper, at);
      domain.box[input].lower = std::max(domain.box[input].lower, at);
      for (Domain* half : {&lower, &domain}) {
        if (half->box[input].is_empty()) half->cases.clear();
      }
      hand_out(reader, steps, std::move(lower), reader.position() + size, depth + 1);
      hand_out(reader, steps, std::move(domain), end, depth + 1);
    } else if (domain.cases.empty()) {
      reader.skip_to(end);
    } else {
      throw Invalid(reader.position(),
                    fmt::format("a block ends while case {} of region {} is open", domain.cases.front().index,
                                domain.region - model_.query.regions.data()));
    }
  }

  Model model_;
  Passes passes_;
  std::atomic<int> waiting_ = 0;
  std::atomic<std::size_t> bytes_ = 0;
  std::atomic<std::uint64_t> domains_ = 0;
  tbb::task_group tasks_;  // It throws the first exception of any task.
};

}  // namespace

std::uint64_t check(const Network& network, const Query& query, Reader& proof) {
  return Checker(network, query).run(proof);
}

}  // namespace nir::recheck
