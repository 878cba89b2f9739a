#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <ranges>

#include "nir/expansions/forest.hpp"
#include "nir/expansions/support_vectors.hpp"
#include "src/eval/compute/parallel.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

namespace ml = op::ml;

// A forest with each branch in one cache line.
class Trees {
 public:
  explicit Trees(const op::Forest& forest) : forest_(&forest), weights_(forest.weights.values<double>()) {
    const std::span<const double> cuts = forest.cuts.values<double>();
    for (std::size_t i = 0; i < forest.features.size(); ++i) {
      const auto own = cuts.subspan(forest.cut_starts[i], forest.cut_starts[i + 1] - forest.cut_starts[i]);
      branches_.push_back({forest.features[i],
                           {forest.if_even[i], forest.if_odd[i]},
                           forest.if_nan[i],
                           own.empty() ? 0 : own.front(),
                           own});
    }
  }

  // Takes one tree through all the rows before the next, while it is in the cache.
  template <class T>
  void run(const T* rows, std::int64_t width, std::span<T> results) const {
    const op::Forest& forest = *forest_;
    const std::int64_t count = std::ssize(results) / forest.target_count;
    std::vector<bool> is_scored(forest.aggregate == ml::Aggregate::sum ? 0 : results.size());
    std::ranges::fill(results, T{0});
    const auto take = [&](std::int64_t place, T weight) {
      T& score = results[place];
      if (forest.aggregate == ml::Aggregate::sum) {
        score += weight;
        return;
      }
      const T extreme = forest.aggregate == ml::Aggregate::min ? std::min(score, weight) : std::max(score, weight);
      score = is_scored[place] ? extreme : weight;
      is_scored[place] = true;
    };
    for (const std::int64_t root : forest.roots) {
      for (std::int64_t row = 0; row < count; ++row) {
        const std::int64_t leaf = leaf_of(root, rows + (row * width));
        for (std::int64_t i = forest.weight_starts[leaf]; i < forest.weight_starts[leaf + 1]; ++i) {
          take((row * forest.target_count) + forest.targets[i], static_cast<T>(weights_[i]));
        }
      }
    }
  }

 private:
  struct alignas(64) Branch {
    std::int64_t feature;
    std::array<std::int64_t, 2> children;
    std::int64_t if_nan;
    double first_cut;
    std::span<const double> cuts;
  };

  std::int64_t leaf_of(std::int64_t at, const auto* row) const {
    while (at >= 0) {
      const Branch& branch = branches_[at];
      const double x = row[branch.feature];
      const std::int64_t exceeded = branch.cuts.size() == 1
                                        ? static_cast<std::int64_t>(x > branch.first_cut)
                                        : std::ranges::lower_bound(branch.cuts, x) - branch.cuts.begin();
      at = std::isnan(x) ? branch.if_nan : branch.children[exceeded & 1];
    }
    return ~at;
  }

  const op::Forest* forest_;
  std::span<const double> weights_;
  std::vector<Branch> branches_;
};

void forest(const op::Forest& op, Invocation& call) {
  constexpr std::int64_t cost_of_a_tree = 50;
  constexpr std::int64_t rows_at_once = 256;
  const Trees& trees = call.cached([&] { return Trees(op); });
  const Tensor& input = call.input(0);
  const std::int64_t width = input.extents().back();
  Tensor result = call.allocate();
  dispatch_floats(call.output_type(), [&]<class T> {
    const T* const rows = input.values<T>().data();
    const std::span<T> results = result.writable<T>();
    parallel_for(result.extents()[0], cost_of_a_tree * std::ssize(op.roots), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; row += rows_at_once) {
        const std::int64_t count = std::min(rows_at_once, end - row);
        trees.run(rows + (row * width), width, results.subspan(row * op.target_count, count * op.target_count));
      }
    });
  });
}

void squared_distances(Invocation& call) {
  const std::int64_t width = call.input(0).extents()[1];
  const std::int64_t count = call.input(1).extents()[0];
  Tensor result = call.allocate();
  dispatch_floats(call.output_type(), [&]<class T> {
    const T* const rows = call.input(0).values<T>().data();
    const T* const vectors = call.input(1).values<T>().data();
    const std::span<T> distances = result.writable<T>();
    parallel_for(result.size(), width, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        const T* const row = rows + (i / count * width);
        distances[i] = std::transform_reduce(row, row + width, vectors + (i % count * width), T{0}, std::plus(),
                                             [](T a, T b) { return (a - b) * (a - b); });
      }
    });
  });
}

// Minimizes `p Q p` among the `p` that sum to one, a coordinate at a time.
template <class T>
void couple(std::span<const T> wins, std::span<T> p) {
  constexpr int most_sweeps = 100;
  const std::size_t n = p.size();
  std::vector<T> q(n * n);
  for (std::size_t i = 0, pair = 0; i < n; ++i) {
    for (std::size_t j = i + 1; j < n; ++j, ++pair) {
      const T won = wins[pair];
      q[(i * n) + i] += (1 - won) * (1 - won);
      q[(j * n) + j] += won * won;
      q[(i * n) + j] = q[(j * n) + i] = -won * (1 - won);
    }
  }
  std::ranges::fill(p, 1 / static_cast<T>(n));
  std::vector<T> slopes(n);
  for (int sweep = 0; sweep < most_sweeps; ++sweep) {
    for (std::size_t i = 0; i < n; ++i) slopes[i] = std::inner_product(p.begin(), p.end(), &q[i * n], T{0});
    T value = std::inner_product(p.begin(), p.end(), slopes.begin(), T{0});
    const auto is_steep = [&](T slope) { return std::abs(slope - value) >= T{0.005F} / static_cast<T>(n); };
    if (std::ranges::none_of(slopes, is_steep)) return;
    for (std::size_t i = 0; i < n; ++i) {
      const T step = (value - slopes[i]) / q[(i * n) + i];
      p[i] += step;
      value = (value + (step * ((step * q[(i * n) + i]) + (2 * slopes[i])))) / (1 + step) / (1 + step);
      for (std::size_t j = 0; j < n; ++j) {
        slopes[j] = (slopes[j] + (step * q[(i * n) + j])) / (1 + step);
        p[j] /= 1 + step;
      }
    }
  }
}

void pairwise_coupling(const op::PairwiseCoupling& op, Invocation& call) {
  const Tensor& wins = call.input(0);
  const std::int64_t pairs = wins.extents()[1];
  Tensor result = call.allocate();
  dispatch_floats(call.output_type(), [&]<class T> {
    for (std::int64_t row = 0; row < wins.extents()[0]; ++row) {
      couple(wins.values<T>().subspan(row * pairs, pairs), result.writable<T>().subspan(row * op.classes, op.classes));
    }
  });
}

}  // namespace

void add_ml_models_kernels(KernelTable& table) {
  table.add<forest, op::Forest>();
  table.add<squared_distances, op::SquaredDistances>();
  table.add<pairwise_coupling, op::PairwiseCoupling>();
}

}  // namespace nir
