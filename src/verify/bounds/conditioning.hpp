#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/diagnostic.hpp>
#include <nir/verify.hpp>

#include "src/verify/bounds/probes.hpp"
#include "src/verify/network/fused/fused_network.hpp"

// A proof over the reals says something of the model as it runs only if rounding moves its outputs by little. This
// estimates by how much it can, anywhere in a region. docs/internals/soundness.md has the method.
namespace nir::verifier {

/// Rounding is ordinary noise up to this share of a result's size.
inline constexpr double ordinary_noise = 0x1p-9;

/// From the pre-activation bounds of a fused network. Both must outlive the result.
ProvedRanges::RangeOf ranges_in(const FusedNetwork& fused, const Box& neurons);

/// Whether the network is a real one whose layers say how the model rounds them.
bool notes_rounding(const Network& network);

/// The size of each output at some inputs of a query, beside the other terms of the constraints that it is in. Infinite
/// if it is in none.
std::vector<double> sizes_in(const Query& query, const Network& network, std::size_t samples);

/// The magnitude of each output at some inputs of a query's boxes, but at least the median of its tensor.
std::vector<double> typical_sizes(const Query& query, const Network& network, std::size_t samples);

/// The same for inputs and outputs of these magnitudes. If each constraint is false by a margin, the size is at least
/// such that the margin has room for its ordinary noise.
std::vector<double> sizes_beside(const Query& query, std::span<const double> inputs, std::span<const double> outputs,
                                 std::span<const double> margins = {});

/// The outputs' sizes, from so many samples.
using Sizes = std::function<std::vector<double>(std::size_t samples)>;

/// Whether rounding can move no output by more than ordinary noise of its size.
bool keeps_precision(const ProvedRanges& proved, const Sizes& sizes);

/// Where that fails for the hull of several regions, which also holds what lies between them: whether it holds for
/// each.
bool keeps_precision_in_each_region(const Network& network, const FusedNetwork& fused, const Query& query,
                                    const Sizes& sizes, const std::stop_token& stop);

/// The network with noise before its steps and on its outputs, which has room for the rounding that is not ordinary.
/// Nothing if that has no bound.
std::optional<Network> with_rounding_as_noise(const ProvedRanges& proved, const Sizes& sizes);

/// The node whose rounding contributes most.
Diagnostic blame_for_lost_precision(const ProvedRanges& proved, const Sizes& sizes);

/// That node, if rounding can move an output by more than ordinary noise of its size.
std::optional<Diagnostic> find_lost_precision(const ProvedRanges& proved, const Sizes& sizes);

/// The same over a query's boxes, whose ranges it first proves.
std::optional<Diagnostic> find_lost_precision(const Network& network, const FusedNetwork& fused, const Query& query,
                                              const Sizes& sizes, const VerifyOptions& options);

}  // namespace nir::verifier
