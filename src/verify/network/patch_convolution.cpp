#include "src/verify/network/patch_convolution.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>

#include "src/verify/network/entries.hpp"
#include "src/verify/network/widest.hpp"

namespace nir::verifier {
namespace {

/// Short lists are copied in whole chunks, and have room for one after their end.
constexpr std::size_t chunk = 16;

/// Scratch space is not cleared, since a small window touches little of it.
auto room_for(std::size_t count) {
  return std::make_unique_for_overwrite<Neuron[]>(count + chunk);  // NOLINT(modernize-avoid-c-arrays)
}

using Room = decltype(room_for(0));

/// `to[i] = from[i] * scale + shift`
void copy_scaled(std::span<const Neuron> from, std::uint32_t scale, std::uint32_t shift, Neuron* to) {
  for (std::size_t first = 0; first < from.size(); first += chunk) {
    std::array<std::uint32_t, chunk> values;
    std::memcpy(values.data(), from.data() + first, sizeof values);
    for (std::uint32_t& value : values) value = (value * scale) + shift;
    std::memcpy(static_cast<void*>(to + first), values.data(), sizeof values);
  }
}

/// Where a neuron is. Lists mostly stay in one channel for long, which saves the divisions.
class Locator {
 public:
  Locator(std::size_t channels, std::size_t plane) : channels_(channels), plane_(plane) {}

  /// A site is a position in one group of one image.
  std::pair<std::uint32_t, std::uint32_t> site_and_channel(Neuron neuron) {
    if (neuron - first_neuron_ >= plane_) {
      const std::uint32_t planes = neuron / plane_;
      first_neuron_ = planes * plane_;
      first_site_ = planes < channels_ ? 0 : planes / channels_ * plane_;
      channel_ = planes < channels_ ? planes : planes % channels_;
    }
    return {first_site_ + (neuron - first_neuron_), channel_};
  }

 private:
  std::uint32_t channels_;
  std::uint32_t plane_;
  std::uint32_t first_neuron_ = 0;
  std::uint32_t first_site_ = 0;
  std::uint32_t channel_ = 0;
};

}  // namespace

/// A list of neurons, sorted into the channels that it has at each site.
class PatchConvolution::Sites {
 public:
  Sites(const Side& side, std::size_t slices, std::span<const Neuron> neurons)
      : depth_(side.channels), counts_(slices * side.plane()), channels_(room_for(counts_.size() * depth_)) {
    Locator locator(side.channels, side.plane());
    for (const Neuron neuron : neurons) {
      const auto [site, channel] = locator.site_and_channel(neuron);
      channels_[(site * depth_) + counts_[site]++] = channel;
      first_ = std::min<std::size_t>(first_, site);
      last_ = std::max<std::size_t>(last_, site);
    }
  }

  std::span<const Neuron> at(std::size_t site) const { return {&channels_[site * depth_], counts_[site]}; }

  void for_each(auto&& visit) const {
    for (std::size_t site = first_; site <= last_; ++site) {
      if (counts_[site] > 0) visit(site, at(site));
    }
  }

 private:
  std::size_t depth_;
  std::vector<std::uint32_t> counts_;
  Room channels_;
  std::size_t first_ = SIZE_MAX;
  std::size_t last_ = 0;
};

PatchConvolution::PatchConvolution(const ConvolutionMap& map, Direction direction)
    : from_inputs_(direction == Direction::forward),
      groups_(map.groups),
      slices_(map.batch * map.groups),
      kernel_width_(map.width.kernel),
      kernel_plane_(map.height.kernel * map.width.kernel),
      from_{.channels = map.input_channels / map.groups, .height = map.height.input, .width = map.width.input},
      to_{.channels = map.output_channels / map.groups, .height = map.height.output, .width = map.width.output},
      taps_down_(taps_along(map.height, from_inputs_)),
      taps_across_(taps_along(map.width, from_inputs_)) {
  if (!from_inputs_) std::swap(from_, to_);
}

std::vector<std::vector<PatchConvolution::Tap>> PatchConvolution::taps_along(const ConvolutionMap::Axis& axis,
                                                                             bool from_inputs) {
  std::vector<std::vector<Tap>> taps(from_inputs ? axis.output : axis.input);
  for (std::size_t output = 0; output < axis.output; ++output) {
    for_each_tap(axis, output, [&](std::size_t kernel, std::size_t input) {
      taps[from_inputs ? output : input].emplace_back(kernel, from_inputs ? input : output);
    });
  }
  return taps;
}

template <class Real>
std::vector<Real> PatchConvolution::arrange(const ConvolutionMap& map) const {
  std::vector<Real> arranged(map.weights.size());
  Real* next = arranged.data();
  for (std::size_t group = 0; group < groups_; ++group) {
    const double* weights = map.weights.data() + (group * to_.channels * from_.channels * kernel_plane_);
    for (std::size_t target = 0; target < to_.channels; ++target) {
      for (std::size_t tap = 0; tap < kernel_plane_; ++tap) {
        for (std::size_t source = 0; source < from_.channels; ++source) {
          const std::size_t pair = from_inputs_ ? (target * from_.channels) + source : (source * to_.channels) + target;
          *next++ = static_cast<Real>(weights[(pair * kernel_plane_) + tap]);
        }
      }
    }
  }
  return arranged;
}

// Calls `visit(kernel element, site, neuron of the site's first channel)`.
void PatchConvolution::for_each_source_site(std::size_t target_site, auto&& visit) const {
  const std::size_t slice = target_site / to_.plane();
  const std::size_t position = target_site % to_.plane();
  for (const Tap& down : taps_down_[position / to_.width]) {
    for (const Tap& across : taps_across_[position % to_.width]) {
      const std::size_t source = (down.source * from_.width) + across.source;
      visit((down.kernel * kernel_width_) + across.kernel, (slice * from_.plane()) + source,
            (slice * from_.channels * from_.plane()) + source);
    }
  }
}

template <class Real>
std::size_t PatchConvolution::multiply(const GatheredGemm<Real>& whole) const {
  const Sites source_sites(from_, slices_, whole.sources);
  const Sites target_sites(to_, slices_, whole.targets);
  GatheredGemm<Real> gemm = whole;
  gemm.row_length = kernel_plane_ * from_.channels;
  const Room sources = room_for(gemm.row_length);
  const Room columns = room_for(gemm.row_length);
  const Room targets = room_for(to_.channels);
  gemm.columns = columns.get();
  std::size_t multiply_adds = 0;
  const auto multiply_at = [&](std::size_t site, std::span<const Neuron> rows) {
    std::size_t count = 0;
    for_each_source_site(site, [&](std::size_t tap, std::size_t source_site, std::size_t first_source) {
      const std::span<const Neuron> channels = source_sites.at(source_site);
      copy_scaled(channels, from_.plane(), first_source, &sources[count]);
      copy_scaled(channels, 1, tap * from_.channels, &columns[count]);
      count += channels.size();
    });
    if (count == 0 && gemm.accumulate) return;
    const std::size_t slice = site / to_.plane();
    copy_scaled(rows, to_.plane(), (slice * to_.channels * to_.plane()) + (site % to_.plane()), targets.get());
    gemm.weights = whole.weights + (slice % groups_ * to_.channels * gemm.row_length);
    gemm.sources = {sources.get(), count};
    gemm.targets = {targets.get(), rows.size()};
    gemm.rows = rows.data();
    verifier::multiply(gemm);
    multiply_adds += count * rows.size();
  };
  with_widest_vectors(line_bytes, [&]<std::size_t> { target_sites.for_each(multiply_at); });
  return multiply_adds;
}

void PatchConvolution::list_sources(std::span<const Neuron> targets, std::vector<Neuron>& sources) const {
  std::vector<bool> target_seen(slices_ * to_.plane());
  std::vector<bool> source_seen(slices_ * from_.plane());
  std::vector<Neuron> firsts;
  Locator locator(to_.channels, to_.plane());
  for (const Neuron target : targets) {
    const std::uint32_t site = locator.site_and_channel(target).first;
    if (target_seen[site]) continue;
    target_seen[site] = true;
    for_each_source_site(site, [&](std::size_t, std::size_t source_site, std::size_t first_source) {
      if (!source_seen[source_site]) firsts.emplace_back(first_source);
      source_seen[source_site] = true;
    });
  }
  std::size_t next = sources.size();
  sources.resize(next + (firsts.size() * from_.channels));
  for (std::size_t channel = 0; channel < from_.channels; ++channel) {
    for (const Neuron first : firsts) sources[next++] = first + (channel * from_.plane());
  }
}

template std::vector<float> PatchConvolution::arrange(const ConvolutionMap&) const;
template std::vector<double> PatchConvolution::arrange(const ConvolutionMap&) const;
template std::size_t PatchConvolution::multiply(const GatheredGemm<float>&) const;
template std::size_t PatchConvolution::multiply(const GatheredGemm<double>&) const;

}  // namespace nir::verifier
