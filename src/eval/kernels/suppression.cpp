#include <algorithm>
#include <cmath>

#include <nir/ops/regions.hpp>

#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

struct Interval {
  float low;
  float high;

  float length() const { return high - low; }
  float overlap(Interval other) const { return std::min(high, other.high) - std::max(low, other.low); }
};

struct Box {
  Interval first;
  Interval second;

  float area() const { return first.length() * second.length(); }
};

Box box_of(std::span<const float> numbers, bool is_centred) {
  const auto interval = [&](float a, float b) {
    return is_centred ? Interval{a - (b / 2), a + (b / 2)} : Interval{std::min(a, b), std::max(a, b)};
  };
  return {interval(numbers[0], numbers[2]), interval(numbers[1], numbers[3])};
}

float intersection_over_union(const Box& a, const Box& b) {
  const float height = a.first.overlap(b.first);
  const float width = a.second.overlap(b.second);
  if (height <= 0 || width <= 0) return 0;
  return height * width / (a.area() + b.area() - (height * width));
}

// The boxes that score above the threshold, the best first. A NaN is no score.
std::vector<std::int64_t> ranked_boxes(std::span<const float> scores, const Invocation& call) {
  const float* threshold = call.has(4) ? call.input(4).values<float>().data() : nullptr;
  std::vector<std::int64_t> order;
  for (std::int64_t box = 0; box < std::ssize(scores); ++box) {
    if (threshold != nullptr ? scores[box] > *threshold : !std::isnan(scores[box])) order.push_back(box);
  }
  std::ranges::sort(
      order, [&](std::int64_t a, std::int64_t b) { return scores[a] != scores[b] ? scores[a] > scores[b] : a < b; });
  return order;
}

void non_max_suppression(const op::NonMaxSuppression& op, Invocation& call) {
  const auto corners = call.input(0).values<float>();
  const auto scores = call.input(1).values<float>();
  const std::int64_t classes = call.input(1).extents()[1];
  const std::int64_t count = call.input(1).extents()[2];
  const std::int64_t most = call.has(2) ? call.input(2).values<std::int64_t>()[0] : 0;
  const float threshold = call.has(3) ? call.input(3).values<float>()[0] : 0;
  std::vector<std::int64_t> selected;
  for (std::int64_t row = 0; row * count < std::ssize(scores); ++row) {
    const std::int64_t batch = row / classes;
    std::vector<Box> kept;
    for (const std::int64_t index : ranked_boxes(scores.subspan(row * count, count), call)) {
      if (std::ssize(kept) >= most) break;
      const Box box = box_of(corners.subspan(4 * ((batch * count) + index), 4), op.center_point_box);
      if (std::ranges::any_of(kept,
                              [&](const Box& better) { return intersection_over_union(box, better) > threshold; })) {
        continue;
      }
      kept.push_back(box);
      selected.insert(selected.end(), {batch, row % classes, index});
    }
  }
  call.set(0, Tensor::of({std::ssize(selected) / 3, 3}, selected));
}

}  // namespace

void add_suppression_kernels(KernelTable& table) {
  table.add<non_max_suppression, op::NonMaxSuppression>(Operands::declared);
}

}  // namespace nir
