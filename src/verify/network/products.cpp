#include "src/verify/network/products.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <mutex>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>
#include <variant>

#include "src/verify/network/entries.hpp"
#include "src/verify/network/gathered_gemm.hpp"
#include "src/verify/network/patch_convolution.hpp"

namespace nir::verifier {

struct FusedTerm::Layouts {
  /// Made by the first thread that asks.
  template <class Value>
  class Lazy {
   public:
    const Value& get(auto&& make) {
      std::call_once(made_, [&] { value_.emplace(make()); });
      return *value_;
    }

   private:
    std::once_flag made_;
    std::optional<Value> value_;
  };

  struct OneWay {
    Lazy<PatchConvolution> patches;
    std::tuple<Lazy<std::vector<float>>, Lazy<std::vector<double>>> weights;
  };

  const PatchConvolution& patches(const ConvolutionMap& map, Direction direction) {
    return of(direction).patches.get([&] { return PatchConvolution(map, direction); });
  }

  template <class Real>
  const Real* weights(Direction direction, auto&& arrange) {
    return std::get<Lazy<std::vector<Real>>>(of(direction).weights).get(arrange).data();
  }

  OneWay& of(Direction direction) { return direction == Direction::forward ? forward : backward; }

  OneWay forward;
  OneWay backward;
  std::atomic<unsigned> products_without_copy = 0;
};

FusedTerm::FusedTerm(std::size_t source_layer, SharedMap weights)
    : source(source_layer), shared_map(std::move(weights)), map(*shared_map), layouts(std::make_shared<Layouts>()) {}

namespace {

using Layouts = FusedTerm::Layouts;

/// How many sources one pass over a dense map's targets reads, so that they stay in the L2 cache.
constexpr std::size_t sources_per_sweep = 1024;
/// The same where each source's weights lie together, and so take a cache line each.
constexpr std::size_t strided_sources_per_sweep = 32;

template <class Vector>
GatheredGemm<RealOf<Vector>> gemm_of(const BlockProductOf<Vector>& product) {
  return {.lanes = product.width * lanes_in<Vector>,
          .from = reinterpret_cast<const RealOf<Vector>*>(product.from),
          .sources = product.sources,
          .to = reinterpret_cast<RealOf<Vector>*>(product.to),
          .targets = product.targets,
          .accumulate = product.accumulate};
}

template <class Real>
std::vector<Real> transposed(const DenseMap& map) {
  constexpr std::size_t band = 16;
  std::vector<Real> weights(map.weights.size());
  for (std::size_t first = 0; first < map.rows; first += band) {
    for (std::size_t column = 0; column < map.columns; ++column) {
      for (std::size_t row = first; row < std::min(first + band, map.rows); ++row) {
        weights[(column * map.rows) + row] = static_cast<Real>(map.weights[(row * map.columns) + column]);
      }
    }
  }
  return weights;
}

/// A transposed copy costs as much as several products gain by it, so the first ones read the map as it is.
bool goes_without_copy(const DenseMap& map, Layouts& layouts) {
  constexpr unsigned most = 12;
  if (map.weights.size() > UINT32_MAX || layouts.products_without_copy >= most) return false;
  ++layouts.products_without_copy;
  return true;
}

/// Each target's weights lie together.
template <class Real>
const Real* weights_by_target(const DenseMap& map, Layouts& layouts, Direction direction) {
  if (direction == Direction::backward) return layouts.weights<Real>(direction, [&] { return transposed<Real>(map); });
  if constexpr (std::same_as<Real, double>) {
    return map.weights.data();
  } else {
    return layouts.weights<Real>(direction, [&] { return std::vector<Real>(map.weights.begin(), map.weights.end()); });
  }
}

template <class Vector>
std::size_t apply(const DenseMap& map, Layouts& layouts, Direction direction, const BlockProductOf<Vector>& product) {
  GatheredGemm gemm = gemm_of(product);
  gemm.rows = product.targets.data();
  std::span<const Neuron> columns = product.sources;
  std::size_t sweep = sources_per_sweep;
  std::vector<Neuron> row_starts;
  if constexpr (std::same_as<Vector, Lanes>) {
    if (direction == Direction::backward && goes_without_copy(map, layouts)) {
      for (const Neuron source : product.sources) row_starts.emplace_back(source * map.columns);
      columns = row_starts;
      sweep = strided_sources_per_sweep;
      gemm.weights = map.weights.data();
      gemm.row_length = 1;
    }
  }
  if (gemm.weights == nullptr) {
    gemm.weights = weights_by_target<RealOf<Vector>>(map, layouts, direction);
    gemm.row_length = direction == Direction::forward ? map.columns : map.rows;
  }
  for (std::size_t first = 0; first == 0 || first < columns.size(); first += sweep) {
    gemm.sources = product.sources.subspan(first, std::min(columns.size() - first, sweep));
    gemm.columns = columns.data() + first;
    multiply(gemm);
    gemm.accumulate = true;
  }
  return product.sources.size() * product.targets.size();
}

template <class Vector>
std::size_t apply(const ConvolutionMap& map, Layouts& layouts, Direction direction,
                  const BlockProductOf<Vector>& product) {
  using Real = RealOf<Vector>;
  if (product.targets.empty()) return 0;
  const PatchConvolution& patches = layouts.patches(map, direction);
  GatheredGemm gemm = gemm_of(product);
  gemm.weights = layouts.weights<Real>(direction, [&] { return patches.arrange<Real>(map); });
  return patches.multiply(gemm);
}

template <class Vector>
std::size_t apply(const SparseMap& map, Layouts&, Direction direction, const BlockProductOf<Vector>& product) {
  const std::size_t width = product.width;
  Vector* const block = product.to;
  if (!product.accumulate) {
    for (const std::size_t target : product.targets) std::fill_n(block + (target * width), width, Vector{});
  }
  const bool forward = direction == Direction::forward;
  std::size_t count = 0;
  for (const std::size_t row : forward ? product.targets : product.sources) {
    for_each_entry(map, row, [&](std::size_t column, double weight) {
      const Vector* from = product.from + ((forward ? column : row) * width);
      Vector* to = block + ((forward ? row : column) * width);
      for (std::size_t v = 0; v < width; ++v) to[v] += static_cast<RealOf<Vector>>(weight) * from[v];
      ++count;
    });
  }
  return count;
}

std::size_t apply_term(const FusedTerm& term, Direction direction, const auto& product) {
  return std::visit([&](const auto& map) { return apply(map, *term.layouts, direction, product); }, term.map);
}

}  // namespace

std::size_t multiply(const FusedTerm& term, const BlockProduct& product) {
  return apply_term(term, Direction::forward, product);
}

std::size_t multiply(const FusedTerm& term, const FloatBlockProduct& product) {
  return apply_term(term, Direction::forward, product);
}

std::size_t multiply_transposed(const FusedTerm& term, const BlockProduct& product) {
  return apply_term(term, Direction::backward, product);
}

std::size_t multiply_transposed(const FusedTerm& term, const FloatBlockProduct& product) {
  return apply_term(term, Direction::backward, product);
}

void reached_columns(const FusedTerm& term, std::span<const Neuron> rows, std::vector<Neuron>& columns) {
  columns.clear();
  if (rows.empty()) return;
  if (const auto* convolution = std::get_if<ConvolutionMap>(&term.map)) {
    term.layouts->patches(*convolution, Direction::forward).list_sources(rows, columns);
  } else if (const auto* sparse = std::get_if<SparseMap>(&term.map)) {
    std::vector<bool> seen(sparse->columns);
    for (const Neuron row : rows) {
      for_each_entry(*sparse, row, [&](std::size_t column, double) {
        if (!seen[column]) columns.emplace_back(column);
        seen[column] = true;
      });
    }
  } else {
    columns.resize(column_count(term.map));
    std::ranges::iota(columns, 0);
  }
}

}  // namespace nir::verifier
