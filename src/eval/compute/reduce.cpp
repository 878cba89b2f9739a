#include "src/eval/compute/reduce.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "src/eval/compute/dispatch.hpp"
#include "src/eval/compute/parallel.hpp"
#include "src/eval/compute/scalar.hpp"

namespace nir {
namespace {

// So many lines along an outer axis are reduced side by side.
constexpr std::int64_t most_neighbouring_lines = 512;

// How elements of type `T` become a total: each is turned into a `term`, and `combine`d in any order.
template <class T, Reduction reduction>
struct Fold {
  static constexpr bool is_extreme = reduction == Reduction::maximum || reduction == Reduction::minimum;
  using Total = std::conditional_t<std::floating_point<T> && !is_extreme, double, T>;

  static constexpr Total start() {
    if (reduction == Reduction::maximum) return scalar::lowest<T>;
    if (reduction == Reduction::minimum) return scalar::highest<T>;
    return reduction == Reduction::product ? 1 : 0;
  }

  static Total term(Total x) {
    if (reduction == Reduction::sum_of_squares) return scalar::multiply(x, x);
    return reduction == Reduction::sum_of_magnitudes ? scalar::magnitude(x) : x;
  }

  static Total combine(Total a, Total b) {
    if (reduction == Reduction::maximum) return scalar::maximum(a, b);
    if (reduction == Reduction::minimum) return scalar::minimum(a, b);
    return reduction == Reduction::product ? scalar::multiply(a, b) : scalar::add(a, b);
  }

  // Each lane has a total of its own, which is what lets the compiler use vectors.
  static T along_row(const T* row, std::int64_t length) {
    constexpr std::int64_t lanes = 16;
    Total total = start();
    std::int64_t done = 0;
    if (length >= lanes) {
      std::array<Total, lanes> totals;
      totals.fill(start());
      for (; done + lanes <= length; done += lanes) {
#pragma GCC unroll 1
        for (std::int64_t lane = 0; lane < lanes; ++lane) totals[lane] = combine(totals[lane], term(row[done + lane]));
      }
      for (std::int64_t lane = 0; lane < 8; ++lane) totals[lane] = combine(totals[lane], totals[lane + 8]);
      for (std::int64_t lane = 0; lane < 4; ++lane) totals[lane] = combine(totals[lane], totals[lane + 4]);
      total = combine(combine(totals[0], totals[2]), combine(totals[1], totals[3]));
    }
    for (; done < length; ++done) total = combine(total, term(row[done]));
    return static_cast<T>(total);
  }

  // The results from `begin` to `end`.
  static void run(const T* data, T* out, const AroundAxis& split, std::int64_t begin, std::int64_t end) {
    vectorised_on<T>([&] { fold(data, out, split, begin, end); });
  }

  static void fold(const T* data, T* out, const AroundAxis& split, std::int64_t begin, std::int64_t end) {
    if (split.inner == 1) {
      for (std::int64_t row = begin; row < end; ++row) out[row] = along_row(data + (row * split.size), split.size);
      return;
    }
    std::array<Total, most_neighbouring_lines> totals;
    while (begin < end) {
      const std::int64_t width = std::min({end - begin, split.inner - (begin % split.inner), most_neighbouring_lines});
      std::fill_n(totals.begin(), width, start());
      const T* const columns = data + line_start(split, begin);
      for (std::int64_t step = 0; step < split.size; ++step) {
        const T* const row = columns + (step * split.inner);
        for (std::int64_t i = 0; i < width; ++i) totals[i] = combine(totals[i], term(row[i]));
      }
      std::copy_n(totals.begin(), width, out + begin);
      begin += width;
    }
  }
};

// In the order of `Reduction`.
template <class T>
constexpr std::array folds{Fold<T, Reduction::sum>::run,
                           Fold<T, Reduction::sum_of_squares>::run,
                           Fold<T, Reduction::sum_of_magnitudes>::run,
                           Fold<T, Reduction::product>::run,
                           Fold<T, Reduction::maximum>::run,
                           Fold<T, Reduction::minimum>::run};

// The axes from `first` to `last`, taken as one.
AroundAxis around_axes(const Extents& extents, std::size_t first, std::size_t last) {
  AroundAxis split(extents, first);
  for (std::size_t axis = first + 1; axis <= last; ++axis) {
    split.size *= extents[axis];
    split.inner /= extents[axis];
  }
  return split;
}

Tensor reduce_split(Reduction reduction, const Tensor& data, const AroundAxis& split, const Extents& extents) {
  Tensor result = Tensor::uninitialized(data.element_type(), extents);
  dispatch_numbers(data.element_type(), [&]<class T>() {
    const T* const in = data.values<T>().data();
    T* const out = result.writable<T>().data();
    const auto fold = folds<T>.at(static_cast<std::size_t>(reduction));
    const auto work = [&](std::int64_t begin, std::int64_t end) { fold(in, out, split, begin, end); };
    parallel_for(result.size(), split.size, std::cref(work));
  });
  return result;
}

template <bool greatest, class T>
bool beats(T a, T b) {
  return (greatest ? b < a : a < b) || (scalar::is_nan(a) && !scalar::is_nan(b));
}

// The positions for the lines from `begin` to `end`. Neighbouring lines advance together, as the lanes of vectors.
template <class T, bool greatest>
void find_in_lines(const T* data, std::int64_t* out, const AroundAxis& split, bool last, std::int64_t begin,
                   std::int64_t end) {
  std::array<T, most_neighbouring_lines> best;
  while (begin < end) {
    const std::int64_t width = std::min({end - begin, split.inner - (begin % split.inner), most_neighbouring_lines});
    const T* const columns = data + line_start(split, begin);
    // Of equal elements, the one that is met first stays.
    const std::int64_t start = last ? split.size - 1 : 0;
    std::copy_n(columns + (start * split.inner), width, best.begin());
    std::fill_n(out + begin, width, start);
    for (std::int64_t step = 1; step < split.size; ++step) {
      const std::int64_t position = last ? start - step : step;
      const T* const row = columns + (position * split.inner);
      for (std::int64_t i = 0; i < width; ++i) {
        if (!beats<greatest>(row[i], best[i])) continue;
        best[i] = row[i];
        out[begin + i] = position;
      }
    }
    begin += width;
  }
}

}  // namespace

Tensor reduce(Reduction reduction, const Tensor& data, const std::vector<bool>& axes) {
  Extents extents = data.extents();
  if (!std::ranges::contains(axes, true)) {
    return reduce_split(reduction, data, AroundAxis({1, data.size()}, 0), extents);
  }
  // One pass for each run of neighbouring axes.
  Tensor result = data;
  for (std::size_t first = 0; first < axes.size(); ++first) {
    if (!axes[first]) continue;
    std::size_t last = first;
    while (last + 1 < axes.size() && axes[last + 1]) ++last;
    const AroundAxis split = around_axes(extents, first, last);
    std::ranges::fill(std::span(extents).subspan(first, last + 1 - first), 1);
    result = reduce_split(reduction, result, split, extents);
    if (reduction == Reduction::sum_of_squares || reduction == Reduction::sum_of_magnitudes) reduction = Reduction::sum;
    first = last;
  }
  return result;
}

Tensor find_extreme(const Tensor& data, std::size_t axis, bool greatest, bool last) {
  const AroundAxis split(data.extents(), axis);
  Extents extents = data.extents();
  extents[axis] = 1;
  Tensor result = Tensor::uninitialized(ElementType::int64, std::move(extents));
  std::int64_t* const out = result.writable<std::int64_t>().data();
  dispatch_numbers(data.element_type(), [&]<class T>() {
    const T* const in = data.values<T>().data();
    const auto work = [&](std::int64_t begin, std::int64_t end) {
      vectorised_on<T>([&] {
        greatest ? find_in_lines<T, true>(in, out, split, last, begin, end)
                 : find_in_lines<T, false>(in, out, split, last, begin, end);
      });
    };
    parallel_for(result.size(), split.size, std::cref(work));
  });
  return result;
}

}  // namespace nir
