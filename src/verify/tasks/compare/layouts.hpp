#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include <nir/dim.hpp>

namespace nir::verifier {

/// Where the channels go, in a tensor whose first axis is the batch: NCHW becomes NHWC by `to_last`.
enum class ChannelMove : std::uint8_t { none, to_last, to_first };

inline constexpr std::array channel_moves{ChannelMove::none, ChannelMove::to_last, ChannelMove::to_first};

inline ChannelMove reversed(ChannelMove move) {
  if (move == ChannelMove::none) return move;
  return move == ChannelMove::to_last ? ChannelMove::to_first : ChannelMove::to_last;
}

/// Takes something for each axis. With fewer than three, nothing moves.
template <class T>
std::vector<T> moved(std::vector<T> axes, ChannelMove move) {
  if (move != ChannelMove::none && axes.size() >= 3) {
    std::rotate(axes.begin() + 1, move == ChannelMove::to_last ? axes.begin() + 2 : axes.end() - 1, axes.end());
  }
  return axes;
}

/// Where the element that the move brings to `position` lies in a tensor of these extents. Both are row-major.
inline std::int64_t position_before(std::int64_t position, const Extents& extents, ChannelMove move) {
  if (move == ChannelMove::none || extents.size() < 3) return position;
  // Each item of the batch is a matrix that the move transposes.
  std::int64_t item = 1;
  for (std::size_t axis = 1; axis < extents.size(); ++axis) item *= extents[axis];
  const std::int64_t rows = move == ChannelMove::to_last ? extents[1] : item / extents.back();
  const std::int64_t within = position % item;
  return position - within + ((within % rows) * (item / rows)) + (within / rows);
}

}  // namespace nir::verifier
