#include "src/eval/compute/pooler.hpp"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <numeric>
#include <span>

#include "src/eval/compute/dispatch.hpp"
#include "src/eval/compute/parallel.hpp"
#include "src/eval/compute/scalar.hpp"
#include "src/vectors/vector.hpp"

namespace nir {
namespace {

// Each way to pool has a `Value`, an `identity`, and a call that joins two values.
template <class T>
struct Sum {
  using Value = T;
  static constexpr T identity = 0;

  T operator()(T a, T b) const { return a + b; }
};

template <class T>
struct Maximum {
  using Value = T;
  static constexpr T identity = scalar::lowest<T>;

  T operator()(T a, T b) const { return scalar::maximum(a, b); }
};

// Joins indices into `values`.
struct PositionOfMaximum {
  using Value = std::int64_t;
  static constexpr Value identity = -1;
  const double* values;

  Value operator()(Value a, Value b) const {
    const auto [first, second] = std::minmax(a, b);
    if (first < 0) return second;
    return std::isnan(values[first]) || values[first] >= values[second] ? first : second;
  }
};

}  // namespace

Pooler::Pooler(const WindowAttributes& attributes, const Extents& input, bool has_channels_last) {
  Extents sizes = spatial(input);
  window_ = resolve_window(attributes, sizes, {attributes.kernel_shape.begin(), attributes.kernel_shape.end()});
  planes_ = has_channels_last ? input[0] : input[0] * input[1];
  sizes.push_back(has_channels_last ? input[1] : 1);
  for (std::size_t axis = 0; axis < window_.size(); ++axis) {
    const bool is_sliced = axis == 0 && has_channels_last;
    WindowAxis part = window_[axis];
    if (is_sliced) part.output = 1;
    sizes[axis] = part.output;
    largest_slice_ = std::max(largest_slice_, element_count(sizes));
    for (std::int64_t slice = 0; slice < (is_sliced ? window_[axis].output : 1); ++slice) {
      part.pad_begin = -window_[axis].position(slice, 0);
      (axis == 0 ? first_passes_ : passes_)
          .push_back(pass_along(part, element_count(std::span(sizes).first(axis)),
                                element_count(std::span(sizes).subspan(axis + 1))));
    }
  }
}

Pooler::Pass Pooler::pass_along(const WindowAxis& axis, std::int64_t lines, std::int64_t inner) {
  Pass pass{.lines = lines, .input_size = axis.input * inner, .output_size = axis.output * inner};
  for (std::int64_t output = 0; output < axis.output; ++output) {
    const IndexRange taps = axis.taps_in_input(output);
    const Segment next{.from = taps.size() > 0 ? axis.position(output, taps.begin) * inner : 0,
                       .to = output * inner,
                       .length = inner,
                       .step = inner == 1 && axis.stride < axis.input ? axis.stride : 1,
                       .taps = taps.size(),
                       .tap_step = taps.size() > 1 ? axis.dilation * inner : 0};
    Segment* const last = pass.segments.empty() ? nullptr : &pass.segments.back();
    if (last && last->taps == next.taps && last->from + (last->length * last->step) == next.from) {
      last->length += inner;
    } else {
      pass.segments.push_back(next);
    }
  }
  return pass;
}

template <int widest, class Join, class T>
void Pooler::run(const Join& join, const Pass& pass, const T* from, T* to) {
  for (const Segment segment : pass.segments) {
    const auto on_each_line = [&]<int most, int step>() {
      for (std::int64_t line = 0; line < pass.lines; ++line) {
        const T* const taps = from + (line * pass.input_size) + segment.from;
        T* const results = to + (line * pass.output_size) + segment.to;
        for_each_vector<most>(segment.length, [&]<int lanes>(std::int64_t i) {
          const T* const first = taps + (i * segment.step);
          auto joined = load_vector<lanes, step>(first);
          for (std::int64_t tap = 1; tap < segment.taps; ++tap) {
            joined = map_lanes<lanes>(join, joined, load_vector<lanes, step>(first + (tap * segment.tap_step)));
          }
          store_vector(joined, results + i);
        });
      }
    };
    if (segment.taps == 0) {
      for (std::int64_t line = 0; line < pass.lines; ++line) {
        std::fill_n(to + (line * pass.output_size) + segment.to, segment.length, Join::identity);
      }
    } else if (segment.step > 2 || segment.length == 1) {
      on_each_line.template operator()<1, 1>();
    } else if (segment.step == 2) {
      on_each_line.template operator()<widest, 2>();
    } else {
      on_each_line.template operator()<widest, 1>();
    }
  }
}

template <class Join>
void Pooler::pool(const Join& join, const Tensor& input, Tensor& result) const {
  using T = Join::Value;
  const std::int64_t slices = std::ssize(first_passes_);
  const std::int64_t input_size = input.size() / planes_;
  const std::int64_t output_size = result.size() / planes_ / slices;
  const T* const inputs = input.values<T>().data();
  T* const outputs = result.writable<T>().data();
  const auto pool_slice = [&]<int lanes>(std::int64_t slice, T* between) {
    const T* from = inputs + (slice / slices * input_size);
    for (std::int64_t turn = 0; turn <= std::ssize(passes_); ++turn) {
      T* const to =
          turn == std::ssize(passes_) ? outputs + (slice * output_size) : between + (turn % 2 * largest_slice_);
      run<lanes>(join, turn == 0 ? first_passes_[slice % slices] : passes_[turn - 1], from, to);
      from = to;
    }
  };
  parallel_for(planes_ * slices, (input_size / slices) + largest_slice_, [&](std::int64_t begin, std::int64_t end) {
    Tensor storage = Tensor::uninitialized(element_type_of<T>, {2, largest_slice_});
    T* const between = storage.writable<T>().data();
    for (std::int64_t slice = begin; slice < end; ++slice) {
      if constexpr (std::same_as<Join, PositionOfMaximum>) {
        pool_slice.template operator()<1>(slice, between);
      } else {
        with_widest_vectors(
            [&]<std::size_t Bytes> { pool_slice.template operator()<lanes_of<T, Bytes>>(slice, between); });
      }
    }
  });
}

void Pooler::sum(const Tensor& input, Tensor& result) const {
  dispatch_floats(input.element_type(), [&]<class T>() { this->pool(Sum<T>(), input, result); });
}

void Pooler::maximum(const Tensor& input, Tensor& result) const {
  dispatch<float, double, std::int8_t, std::uint8_t>(input.element_type(),
                                                     [&]<class T>() { this->pool(Maximum<T>(), input, result); });
}

void Pooler::position_of_maximum(const Tensor& input, Tensor& result) const {
  const std::vector<double> values = input.to_reals();
  Tensor positions = Tensor::uninitialized(ElementType::int64, input.extents());
  std::ranges::iota(positions.writable<std::int64_t>(), 0);
  pool(PositionOfMaximum{values.data()}, positions, result);
}

}  // namespace nir
