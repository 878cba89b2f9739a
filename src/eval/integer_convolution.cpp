#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "src/eval/compute/broadcast.hpp"
#include "src/eval/compute/channels_last_convolver.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/integer_sums.hpp"
#include "src/eval/quantization.hpp"

namespace nir {
namespace {

using enum ElementType;
using Word = std::uint32_t;

// A float32 holds a sum of so many products of differences of bytes exactly.
constexpr std::int64_t most_taps_in_floats = (1 << 24) / (255 * 255);

// Quads would hold one byte each.
bool is_summed_in_floats(std::int64_t groups, const Tensor& weights) {
  return ChannelsLastConvolver::is_depthwise(groups, weights.extents()) &&
         weights.size() / groups <= most_taps_in_floats;
}

// The filters as the convolver has them. Unless every zero point is zero, each group's are followed by one of ones,
// which sums the input under the window.
struct Filters {
  ChannelsLastConvolver convolve;
  bool sums_in_floats = false;
  Tensor centered_sums;               // of each filter; zero if the input is centered too
  std::optional<Tensor> zero_points;  // of each filter, if there are those of ones
};

Tensor for_each_filter(const Invocation& call, const Tensor& parameter, std::int64_t count) {
  Tensor list = call.scratch(parameter.element_type(), {count});
  broadcast_into(list, aligned(parameter, 0));
  return list;
}

Tensor centered_floats(const Invocation& call, QuantizedOperand w) {
  Tensor weights = call.input(w.values).as(float32);
  if (call.has(w.zero_point)) {
    map_elements<float, float, float>(weights, std::minus(), weights,
                                      aligned(call.input(w.zero_point), weights.rank() - 1).as(float32));
  }
  return weights;
}

// Puts a copy of `last` after each group's part of the first axis.
Tensor extended(const Invocation& call, const Tensor& parts, std::int64_t groups, const Tensor& last) {
  Extents extents = parts.extents();
  const std::int64_t count = extents.front() / groups;
  extents.front() += groups;
  Tensor whole = call.scratch(parts.element_type(), std::move(extents));
  Tensor by_group = whole.reshaped({groups, count + 1, last.size()});
  broadcast_into(by_group, last.reshaped({last.size()}));
  copy_slices(parts.reshaped({groups, count, last.size()}), 0, by_group, 0, 1, count);
  return whole;
}

Filters filters_of(const Invocation& call, const WindowAttributes& window, std::int64_t groups, QuantizedOperand x,
                   QuantizedOperand w) {
  const Extents& input = call.input(x.values).extents();
  const Tensor& values = call.input(w.values);
  const std::int64_t count = values.extents().front();
  if (is_summed_in_floats(groups, values)) {
    return {.convolve = ChannelsLastConvolver(window, groups, input, true, centered_floats(call, w)),
            .sums_in_floats = true,
            .centered_sums = Tensor::zeros(uint32, {count})};
  }
  Tensor quads = as_quads(call, values, 1, int8);
  Tensor sums = sums_of_parts(call, quads, int8, {count});
  const Tensor zero_points =
      for_each_filter(call, moved_zero_point(call.optional_input(w.zero_point), values, int8), count);
  const bool is_symmetric = std::ranges::count(zero_points.values<Word>(), 0U) == count;
  if (!is_symmetric) {
    const auto terms = static_cast<Word>(values.size() / count);
    map_elements<Word, Word, Word>(
        sums, [terms](Word sum, Word zero) { return sum - (terms * zero); }, sums, zero_points);
    Extents one_filter = values.extents();
    one_filter.front() = 1;
    quads = extended(call, quads, groups, quads_of_ones(call, std::move(one_filter)));
  }
  return {.convolve = ChannelsLastConvolver(window, groups, input, call.is_channels_last(x.values), quads),
          .centered_sums = sums,
          .zero_points = is_symmetric ? std::nullopt : std::optional(zero_points)};
}

Tensor input_quads(const Invocation& call, std::size_t input, std::int64_t groups) {
  const Tensor& x = call.input(input);
  const AroundAxis channels(x.extents(), 1);
  const bool is_last = call.is_channels_last(input);
  const std::int64_t parts = channels.outer * groups * (is_last ? channels.inner : 1);
  return as_quads(call, x.reshaped({parts, channels.size / groups, is_last ? 1 : channels.inner}), 1, uint8);
}

// Takes the sums under the window out of the others, and out of the list. Returns what is left of that.
std::span<const Word> without_zero_points(std::span<Word> sums, std::span<const Word> zero_points, std::size_t groups) {
  const std::size_t count = zero_points.size() / groups;
  const std::size_t parts = sums.size() / (count + 1);
  for (std::size_t part = 0; part < parts; ++part) {
    const Word* const from = &sums[part * (count + 1)];
    const Word* const zeros = &zero_points[part % groups * count];
    const Word sum_of_x = from[count];
    for (std::size_t i = 0; i < count; ++i) sums[(part * count) + i] = from[i] - (zeros[i] * sum_of_x);
  }
  return sums.first(parts * count);
}

// What the sums start from, and the input's zero point as the convolver has it.
struct Offsets {
  Tensor of_filters;
  std::int32_t zero_point = 0;
};

Offsets offsets_of(const Invocation& call, const Filters& filters, std::int64_t groups, QuantizedOperand x,
                   std::size_t bias) {
  const Tensor& input = call.input(x.values);
  const ElementType type = filters.sums_in_floats ? input.element_type() : uint8;
  const std::int32_t zero =
      moved_zero_point(call.optional_input(x.zero_point), input, type).values<std::int32_t>().front();
  Tensor offsets = call.scratch(int32, filters.centered_sums.extents());
  map_elements<Word, Word, Word>(
      offsets, [zero](Word addend, Word sum_of_w) { return addend - (static_cast<Word>(zero) * sum_of_w); },
      call.has(bias) ? call.input(bias) : Tensor::scalar(0), filters.centered_sums);
  return {.of_filters = filters.zero_points ? extended(call, offsets, groups, Tensor::scalar(0)) : offsets,
          .zero_point = zero};
}

}  // namespace

void convolution_sums(Invocation& call, const WindowAttributes& window, std::int64_t groups, QuantizedOperand x,
                      QuantizedOperand w, std::size_t bias, const SumsTaker& take) {
  const std::int64_t count = call.input(w.values).extents().front();
  if (call.input(w.values).size() == 0) {
    const Tensor sums = for_each_filter(call, call.has(bias) ? call.input(bias) : Tensor::scalar(0), count);
    for (std::int64_t at = 0; at < element_count(call.output_extents()); at += count) take(at, sums.values<Word>());
    return;
  }
  const auto filters = call.prepared({w.values, w.zero_point}, [&] {
    Filters made = filters_of(call, window, groups, x, w);
    call.scratch(uint32, made.convolve.grid_extents());  // refuses grids that are past the limit
    return made;
  });
  const auto offsets = call.prepared({w.values, w.zero_point, x.zero_point, bias},
                                     [&] { return offsets_of(call, *filters, groups, x, bias); });
  const auto finish = [&](std::int64_t pixel, std::span<Word> sums) {
    const std::optional<Tensor>& zero_points = filters->zero_points;
    take(pixel * count, zero_points ? without_zero_points(sums, zero_points->values<Word>(), groups) : sums);
  };
  filters->convolve(
      {.input = filters->sums_in_floats ? call.with_channels_last(x.values) : input_quads(call, x.values, groups),
       .bias = &offsets->of_filters,
       .zero_point = offsets->zero_point,
       .finish = std::cref(finish)},
      call.buffers());
}

}  // namespace nir
