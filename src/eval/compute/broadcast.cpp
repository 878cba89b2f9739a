#include "src/eval/compute/broadcast.hpp"

#include <algorithm>
#include <numeric>
#include <string_view>

#include <nir/limits.hpp>

#include "src/eval/compute/dispatch.hpp"
#include "src/eval/compute/parallel.hpp"

namespace nir {
namespace {

constexpr std::int64_t elements_in_vectors = 16;

// Where each element of a result, which is not empty, lies in an operand.
class Repetition {
 public:
  void describe(const Tensor& operand, const Tensor& result) {
    type_ = operand.element_type();
    width_ = static_cast<std::int64_t>(byte_width(type_));
    source_ = operand.bytes().data();
    axes_[0] = {.extent = result.size(), .stride = operand.size() == result.size() ? 1 : 0};
    rank_ = 1;
    period_ = operand.size();
    if (operand.size() != result.size() && operand.size() != 1) merge_axes(operand.extents(), result.extents());
  }

  // Ranges that begin at the same phase hold the same elements.
  std::int64_t phase(std::int64_t position) const { return position % period_; }

  std::int64_t period() const { return period_; }

  // The operand's own storage for this range, or null if the range repeats elements.
  const std::byte* in_place(std::int64_t begin, std::int64_t count) const {
    const Axis& inner = axes_[0];
    if (inner.stride == 0) return nullptr;
    if (rank_ == 1) return source_ + (begin * width_);
    if ((begin % inner.extent) + count > inner.extent) return nullptr;
    Index index;
    return source_ + ((locate(begin, index) + index[0]) * width_);
  }

  void copy(std::int64_t begin, std::int64_t count, void* destination) const {
    dispatch_width(
        type_, [&]<class T>() { vectorised_on<T>([&] { copy_runs(begin, count, static_cast<T*>(destination)); }); });
  }

 private:
  struct Axis {
    std::int64_t extent;
    std::int64_t stride;  // 0 where the operand repeats
  };
  using Index = std::array<std::int64_t, limits::rank>;

  // Neighbouring axes along which the operand repeats, or does not, become one.
  void merge_axes(const Extents& operand, const Extents& result) {
    rank_ = 0;
    std::int64_t stride = 1;
    std::int64_t covered = 1;
    for (std::size_t back = 1; back <= result.size(); ++back) {
      const std::int64_t extent = result[result.size() - back];
      if (extent == 1) continue;
      const bool repeats = back > operand.size() || operand[operand.size() - back] == 1;
      if (rank_ > 0 && repeats == (axes_[rank_ - 1].stride == 0)) {
        axes_[rank_ - 1].extent *= extent;
      } else {
        axes_[rank_++] = {.extent = extent, .stride = repeats ? 0 : stride};
      }
      covered *= extent;
      if (repeats) continue;
      stride *= extent;
      period_ = covered;
    }
  }

  // Sets `index` to a position's coordinates, and returns where its innermost run starts in the operand.
  std::int64_t locate(std::int64_t position, Index& index) const {
    index[0] = position % axes_[0].extent;
    std::int64_t start = 0;
    for (std::size_t axis = 1; axis < rank_; ++axis) {
      position /= axes_[axis - 1].extent;
      index[axis] = position % axes_[axis].extent;
      start += index[axis] * axes_[axis].stride;
    }
    return start;
  }

  template <class T>
  void copy_runs(std::int64_t begin, std::int64_t count, T* out) const {
    const auto* const source = reinterpret_cast<const T*>(source_);
    const Axis inner = axes_[0];
    Index index;
    std::int64_t start = locate(begin, index);
    for (std::int64_t skipped = index[0]; count > 0; skipped = 0) {
      const std::int64_t length = std::min(count, inner.extent - skipped);
      out = inner.stride == 0 ? std::fill_n(out, length, source[start])
                              : std::copy_n(source + start + skipped, length, out);
      count -= length;
      for (std::size_t axis = 1; axis < rank_; ++axis) {
        start += axes_[axis].stride;
        if (++index[axis] < axes_[axis].extent) break;
        start -= axes_[axis].stride * axes_[axis].extent;
        index[axis] = 0;
      }
    }
  }

  ElementType type_ = ElementType::unknown;
  std::int64_t width_ = 0;
  const std::byte* source_ = nullptr;
  std::int64_t period_ = 1;
  std::size_t rank_ = 0;
  std::array<Axis, limits::rank> axes_;  // innermost first
};

// One thread's view of one operand.
class ChunkReader {
 public:
  // No chunk may be longer than one before it.
  const void* read(const Repetition& operand, std::int64_t begin, std::int64_t count) {
    if (const std::byte* stored = operand.in_place(begin, count)) return stored;
    if (const std::int64_t phase = operand.phase(begin); phase != phase_) {
      operand.copy(begin, count, buffer_.data());
      phase_ = phase;
    }
    return buffer_.data();
  }

 private:
  alignas(64) std::array<std::byte, max_chunk_size * sizeof(std::string_view)> buffer_;
  std::int64_t phase_ = -1;
};

}  // namespace

void for_each_chunk(Tensor& result, std::span<const Tensor* const> operands, std::int64_t cost,
                    void (*loop)(const Chunk&, const void*), const void* context) {
  const std::int64_t size = result.size();
  if (size == 0) return;
  std::array<Repetition, max_chunk_operands> repetitions;
  for (std::size_t i = 0; i < operands.size(); ++i) repetitions.at(i).describe(*operands[i], result);
  std::byte* const out = result.writable_bytes().data();
  const auto width = static_cast<std::int64_t>(byte_width(result.element_type()));

  // With whole periods in a chunk, a short operand is spelled out only once.
  std::int64_t length = max_chunk_size;
  for (const Repetition& repetition : std::span(repetitions).first(operands.size())) {
    const std::int64_t period = std::lcm(std::min(repetition.period(), max_chunk_size + 1), elements_in_vectors);
    if (repetition.period() > 1 && period <= max_chunk_size && size > max_chunk_size) {
      length = max_chunk_size / period * period;
    }
  }

  const auto work = [&](std::int64_t first, std::int64_t last) {
    std::array<ChunkReader, max_chunk_operands> readers;
    for (std::int64_t begin = first * length; begin < last * length; begin += length) {
      Chunk chunk{.result = out + (begin * width), .size = std::min(length, size - begin)};
      for (std::size_t i = 0; i < operands.size(); ++i) {
        chunk.operands[i] = readers[i].read(repetitions[i], begin, chunk.size);
      }
      loop(chunk, context);
    }
  };
  if (size <= max_chunk_size) {
    work(0, 1);
  } else {
    parallel_for((size + length - 1) / length, cost * length, std::cref(work));
  }
}

void broadcast_into(Tensor& result, const Tensor& operand) {
  if (result.size() == 0) return;
  Repetition repetition;
  repetition.describe(operand, result);
  std::byte* const out = result.writable_bytes().data();
  const auto width = static_cast<std::int64_t>(byte_width(result.element_type()));
  const auto work = [&](std::int64_t begin, std::int64_t end) {
    repetition.copy(begin, end - begin, out + (begin * width));
  };
  parallel_for(result.size(), 1, std::cref(work));
}

}  // namespace nir
