#include "src/eval/compute/bands.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>
#include <ranges>
#include <span>
#include <utility>

#include <nir/tensor.hpp>

#include "src/vectors/vector.hpp"

namespace nir {
namespace {

// A band's grids and results should stay in the second cache.
constexpr std::int64_t band_elements = std::int64_t{1} << 16;
constexpr std::int64_t tile_pixels = 8;

// How grids sample one axis. Taps that are `phases` apart read the same grid, shifted.
struct GridAxis : WindowAxis {
  std::int64_t phases = kernel;

  std::int64_t shift(std::int64_t tap) const { return tap / phases * phases * dilation / stride; }
  std::int64_t halo() const { return shift(kernel - 1); }
  std::int64_t length() const { return output + halo(); }
};

using Grids = std::vector<GridAxis>;

// Taps share grids unless the halo would outweigh the outputs. That of an inner axis is also computed, in vain.
GridAxis sampling(const WindowAxis& axis, bool is_outermost) {
  const GridAxis shared{axis, std::min(axis.kernel, axis.stride / std::gcd(axis.stride, axis.dilation))};
  const bool pays =
      is_outermost ? shared.halo() / axis.output < axis.kernel / shared.phases : shared.halo() <= axis.output / 2;
  return pays ? shared : GridAxis{axis};
}

bool reads_in_place(const WindowAxis& axis) {
  return axis.kernel == 1 && axis.pad_begin == 0 && axis.input == axis.output && (axis.stride == 1 || axis.input == 1);
}

Extents lengths_of(const Grids& grids) {
  Extents lengths;
  for (const GridAxis& axis : grids) lengths.push_back(axis.length());
  return lengths;
}

// The elements of all of one channel's grids.
std::int64_t size_of(const Grids& grids) {
  Extents extents = lengths_of(grids);
  for (const GridAxis& axis : grids) extents.push_back(axis.phases);
  return element_count(extents);
}

// Builds the runs axis by axis, from the innermost.
std::vector<Run> runs_of(const Grids& grids) {
  std::vector<Run> runs{{.in_grid = 0, .in_image = 0, .length = 1}};
  std::int64_t phase_pitch = element_count(lengths_of(grids));
  std::int64_t grid_pitch = 1;
  std::int64_t image_pitch = 1;
  for (const GridAxis& axis : std::views::reverse(grids)) {
    const std::vector<Run> inner = std::exchange(runs, {});
    for (std::int64_t phase = 0; phase < axis.phases; ++phase) {
      const IndexRange inside = indices_within(axis.position(0, phase), axis.stride, axis.length(), axis.input);
      const std::int64_t length = &axis == &grids.back() ? inside.size() : 1;
      for (std::int64_t i = inside.begin; i < inside.end; i += length) {
        for (const Run& run : inner) {
          runs.push_back({.in_grid = run.in_grid + (phase * phase_pitch) + (i * grid_pitch),
                          .in_image = run.in_image + (axis.position(i, phase) * image_pitch),
                          .length = run.length * length});
        }
      }
    }
    phase_pitch *= axis.phases;
    grid_pitch *= axis.length();
    image_pitch *= axis.input;
  }
  return runs;
}

// Where each tap starts to read, in the order of the weights.
std::vector<std::int64_t> tap_starts_of(const Grids& grids) {
  std::vector<std::int64_t> starts{0};
  const auto repeat = [&](std::int64_t count, const auto& offset_of) {
    const std::size_t inner = starts.size();
    for (std::int64_t index = 1; index < count; ++index) {
      for (std::size_t i = 0; i < inner; ++i) starts.push_back(starts[i] + offset_of(index));
    }
  };
  std::int64_t phase_pitch = element_count(lengths_of(grids));
  std::int64_t grid_pitch = 1;
  for (const GridAxis& axis : std::views::reverse(grids)) {
    repeat(axis.kernel,
           [&](std::int64_t tap) { return (tap % axis.phases * phase_pitch) + (axis.shift(tap) * grid_pitch); });
    phase_pitch *= axis.phases;
    grid_pitch *= axis.length();
  }
  return starts;
}

// The outputs as runs of a dense grid, whose image is the columns that are computed.
std::vector<Run> output_runs(const Grids& grids) {
  Grids dense;
  for (const GridAxis& axis : grids) dense.push_back({{.input = axis.length(), .output = axis.output}});
  return runs_of(dense);
}

// The outputs on the outermost axis that one band holds.
std::int64_t band_height(Grids grids, const Bands::Load& load) {
  const GridAxis outer = grids.front();
  grids.erase(grids.begin());
  const std::int64_t pitch = element_count(lengths_of(grids));
  const std::int64_t row_elements =
      element_count(std::array{size_of(grids), outer.phases, load.channels}) + (load.filters * pitch);
  const std::int64_t most =
      std::max({band_elements / row_elements, (load.least_columns + pitch - 1) / pitch, outer.halo()});
  std::int64_t bands = (outer.output + most - 1) / most;
  if (bands > 1) bands += bands % 2;  // for threads to share evenly
  const std::int64_t height = (outer.output + bands - 1) / bands;
  return pitch == 1 ? std::min((height + tile_pixels - 1) / tile_pixels * tile_pixels, outer.output) : height;
}

std::vector<IndexRange> gaps_between(std::vector<Run> runs, std::int64_t size) {
  std::ranges::sort(runs, {}, &Run::in_grid);
  runs.push_back({.in_grid = size});
  std::vector<IndexRange> gaps;
  for (std::int64_t end = 0; const Run& run : runs) {
    if (end < run.in_grid) gaps.push_back({.begin = end, .end = run.in_grid});
    end = run.in_grid + run.length;
  }
  return gaps;
}

template <std::size_t Bytes, class T>
void sample(const T* image, std::span<const Run> runs, std::int64_t step, T* grids) {
  for (const Run run : runs) {
    const T* const from = image + run.in_image;
    T* const to = grids + run.in_grid;
    if (step == 1) {
      copy_in_vectors<Bytes>(from, run.length, to);
    } else if (step == 2) {
      copy_in_vectors<Bytes, 2>(from, run.length, to);
    } else {
      for (std::int64_t i = 0; i < run.length; ++i) to[i] = from[i * step];
    }
  }
}

}  // namespace

std::vector<Run> runs_of_taps(const Window& window) {
  Grids grids;
  for (const WindowAxis& axis : window) grids.push_back({axis});
  return runs_of(grids);
}

Bands::Bands(Window window, const Load& load)
    : input_size(volume(window, &WindowAxis::input)),
      output_size(volume(window, &WindowAxis::output)),
      is_pointwise(std::ranges::all_of(window, reads_in_place)) {
  std::erase_if(window, [](const WindowAxis& axis) { return reads_in_place(axis) && axis.input == 1; });
  if (is_pointwise) window = {{.input = input_size, .output = output_size}};
  Grids grids;
  for (const WindowAxis& axis : window) grids.push_back(sampling(axis, grids.empty()));
  const WindowAxis& whole = window.front();
  const std::int64_t height = band_height(grids, load);
  grids.front().output = height;
  step = std::min(window.back().stride, window.back().input);
  grids_size = size_of(grids);
  tap_starts = tap_starts_of(grids);
  writes = output_runs(grids);

  const std::int64_t row_size = output_size / whole.output;
  const std::int64_t pitch = element_count(lengths_of(grids)) / grids.front().length();
  const std::int64_t full_columns = writes.back().in_image + writes.back().length;
  for (std::int64_t row = 0; row < whole.output; row += height) {
    grids.front().pad_begin = -whole.position(row, 0);
    const std::int64_t rows = std::min(height, whole.output - row);
    bands.push_back({.first_output = row * row_size,
                     .outputs = rows * row_size,
                     .columns = full_columns - ((height - rows) * pitch),
                     .reads = runs_of(grids)});
    bands.back().padding = gaps_between(bands.back().reads, grids_size);
    std::ranges::sort(bands.back().reads, {}, &Run::in_image);
  }
}

std::vector<std::int64_t> Bands::term_starts(std::int64_t channels, std::int64_t channel_pitch,
                                             std::int64_t pixel_pitch) const {
  std::vector<std::int64_t> starts;
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    for (const std::int64_t tap : tap_starts) starts.push_back((channel * channel_pitch) + (tap * pixel_pitch));
  }
  return starts;
}

template <class T>
[[gnu::flatten]] void Bands::sample_planes(const Band& band, const T* image, std::int64_t channels, T* grids) const {
  with_widest_vectors([&]<std::size_t Bytes> {
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      sample<Bytes>(image + (channel * input_size), band.reads, step, grids + (channel * grids_size));
    }
  });
}

template void Bands::sample_planes(const Band&, const float*, std::int64_t, float*) const;
template void Bands::sample_planes(const Band&, const double*, std::int64_t, double*) const;
template void Bands::sample_planes(const Band&, const std::uint32_t*, std::int64_t, std::uint32_t*) const;

}  // namespace nir
