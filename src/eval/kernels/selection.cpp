#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include <nir/ops/indexing.hpp>

#include "nir/shapes/axes.hpp"
#include "nir/shapes/slices.hpp"
#include "src/eval/compute/keys.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/kernel_table.hpp"

// Operators that pick elements by their values, so that the data decides the size of the result.
namespace nir {
namespace {

using Positions = std::vector<std::int64_t>;

// The first operand as slices along an axis; without one, as its elements.
struct Slices {
  Slices(const Invocation& call, std::optional<std::int64_t> given_axis)
      : tensor(given_axis ? call.input(0) : call.input(0).reshaped({call.input(0).size()})),
        axis(resolve_axis(given_axis.value_or(0), tensor.rank())) {}

  std::int64_t count() const { return tensor.extents()[axis]; }

  void select(const Positions& positions, Invocation& call) const {
    Extents extents = tensor.extents();
    extents[axis] = std::ssize(positions);
    Tensor result = call.allocate(0, std::move(extents));
    take_slices(tensor, axis, positions, result);
  }

  Tensor tensor;
  std::size_t axis;
};

Positions nonzero_positions(const Tensor& tensor) {
  Positions positions;
  const auto collect = [&]<class T>(std::span<const T> values) {
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      if (values[i] != T{}) positions.push_back(i);
    }
  };
  if (tensor.element_type() == ElementType::string) {
    collect(tensor.values<std::string_view>());
  } else {
    collect(tensor.as(ElementType::boolean).values<bool>());
  }
  return positions;
}

void compress(const op::Compress& op, Invocation& call) {
  const Slices slices(call, op.axis);
  const Positions positions = nonzero_positions(call.input(1));
  if (!positions.empty()) resolve_index(positions.back(), slices.count());
  slices.select(positions, call);
}

void non_zero(Invocation& call) {
  const Extents& extents = call.input(0).extents();
  Positions positions = nonzero_positions(call.input(0));
  Tensor result = call.allocate(0, {std::ssize(extents), std::ssize(positions)});
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    std::int64_t* coordinate = result.writable<std::int64_t>().data() + (axis * positions.size());
    for (std::int64_t& position : positions) {
      *coordinate++ = position % extents[axis];
      position /= extents[axis];
    }
  }
}

// For each slice, its rank among the distinct ones in ascending order.
Tensor ranks_of(const Slices& slices, const Invocation& call) {
  Tensor ranks = call.scratch(ElementType::int64, {slices.count()});
  fill_with_zeros(ranks);
  if (slices.tensor.size() == 0) return ranks;
  const AroundAxis around(slices.tensor.extents(), slices.axis);
  const Tensor blocks = slices.tensor.reshaped({around.outer, around.size, around.inner});
  const std::vector<std::string> keys = keys_of(transposed(blocks, std::array<std::size_t, 3>{1, 0, 2}));
  const std::int64_t length = around.outer * around.inner;
  const auto precedes = [&](std::int64_t a, std::int64_t b) {
    return std::ranges::lexicographical_compare(std::span(keys).subspan(a * length, length),
                                                std::span(keys).subspan(b * length, length));
  };
  Positions order(around.size);
  std::ranges::iota(order, 0);
  std::ranges::sort(order, precedes);
  const auto rank = ranks.writable<std::int64_t>();
  for (std::size_t i = 1; i < order.size(); ++i) {
    rank[order[i]] = rank[order[i - 1]] + (precedes(order[i - 1], order[i]) ? 1 : 0);
  }
  return ranks;
}

void unique(const op::Unique& op, Invocation& call) {
  const Slices slices(call, op.axis);
  Tensor inverse = ranks_of(slices, call);
  const auto groups = inverse.writable<std::int64_t>();
  const std::int64_t count = groups.empty() ? 0 : std::ranges::max(groups) + 1;
  Positions places(count, -1);  // in the result, by rank
  Positions firsts(count);
  Positions counts(count);
  std::int64_t seen = 0;
  for (std::int64_t slice = 0; slice < slices.count(); ++slice) {
    std::int64_t& place = places[groups[slice]];
    if (place < 0) {
      place = op.sorted ? groups[slice] : seen++;
      firsts[place] = slice;
    }
    ++counts[place];
    groups[slice] = place;
  }
  slices.select(firsts, call);
  call.set(1, Tensor::list(firsts));
  call.set(2, inverse);
  call.set(3, Tensor::list(counts));
}

}  // namespace

void add_selection_kernels(KernelTable& table) {
  table.add<compress, op::Compress>(Operands::stored);
  table.add<non_zero, op::NonZero>(Operands::stored);
  table.add<unique, op::Unique>(Operands::stored);
}

}  // namespace nir
