#include "src/verify/proof/transcript.hpp"

#include <bit>
#include <cmath>

#include "src/verify/bounds/relaxation.hpp"

namespace nir::verifier {

// Few bits make a small file, and the step that is given up is a margin for the checker's own rounding. The step is
// small beside the bound itself, so that no sign is lost.
double loosened(double bound, double opposite) {
  const double size = std::abs(bound);
  const double scale = std::max(std::min(0x1p-8 * size, 0x1p-12 * std::abs(opposite - bound)), 0x1p-38 * size);
  if (!std::isnormal(scale)) return bound;
  constexpr std::uint64_t exponent_bits = 0x7FFULL << 52;
  const auto step = std::bit_cast<double>(std::bit_cast<std::uint64_t>(scale) & exponent_bits);
  return (std::floor(bound / step) - 1) * step;
}

void Transcript::copy_ranges(std::size_t layer, const Box& z, std::vector<Interval>& to) const {
  const FusedLayer& at = network_->layers[layer];
  to.resize(at.size);
  for (std::size_t neuron = 0; neuron < at.size; ++neuron) to[neuron] = range_of(at, neuron, z);
}

void Transcript::before_ibp(std::size_t layer, const Box& z) { copy_ranges(layer, z, before_); }

void Transcript::before_crown(std::size_t layer, const Box& z) { copy_ranges(layer, z, after_ibp_); }

void Transcript::bounded(std::size_t layer, std::size_t cuts, Box& z) {
  // Loosens a lower end, and returns how the checker is to prove it: not at all, by IBP, or by CROWN.
  const auto settle = [](double& end, double opposite, double before, double after_ibp) -> std::uint64_t {
    if (!(end > before)) return 0;
    const bool by_crown = end > after_ibp;
    end = std::max(before, loosened(end, opposite));
    if (end == before) return 0;
    return by_crown ? 2 : 1;
  };
  const FusedLayer& at = network_->layers[layer];
  Encoder entries;
  std::size_t count = 0;
  for (std::size_t neuron = 0, next = 0; neuron < at.size; ++neuron) {
    const Interval found = range_of(at, neuron, z);
    double lower = found.lower;
    double negated_upper = -found.upper;
    const std::uint64_t low = settle(lower, found.upper, before_[neuron].lower, after_ibp_[neuron].lower);
    const std::uint64_t high = settle(negated_upper, -found.lower, -before_[neuron].upper, -after_ibp_[neuron].upper);
    z.lower[at.offset + neuron] = lower;
    z.upper[at.offset + neuron] = -negated_upper;
    if (low == 0 && high == 0) continue;
    entries.natural((9 * (neuron - std::exchange(next, neuron + 1))) + (3 * high) + low);
    if (low != 0) entries.real(lower);
    if (high != 0) entries.real(negated_upper);
    ++count;
  }
  if (count == 0) return;
  pending_.tag(ProofStep::bounds).natural(recorder_->layer_number(layer)).natural(cuts).natural(count);
  pending_.bytes += entries.bytes;
}

void Transcript::relaxed(std::size_t layer, const Relaxation& relaxation) {
  const FusedLayer& at = network_->layers[layer];
  if (at.kind != LayerKind::curve) return;
  pending_.tag(ProofStep::slopes).natural(recorder_->layer_number(layer));
  for (std::size_t id = at.offset; id < at.offset + at.size; ++id) {
    pending_.real(relaxation.below().slope[id]).real(relaxation.above().slope[id]);
  }
}

void Transcript::combined(std::uint32_t case_index, std::span<const double> weights) {
  pending_.tag(ProofStep::combine).natural(case_index);
  for (const double weight : weights) pending_.real(weight > 0 ? weight : 0);
}

void Transcript::cut(std::span<const std::size_t> positions) {
  pending_.tag(ProofStep::cuts).natural(positions.size());
  for (const std::size_t position : positions) pending_.natural(position);
}

Transcript::Mark Transcript::mark() {
  if (!pending_.bytes.empty()) pieces_.push_back({.chunk = recorder_->store(pending_.bytes)});
  pending_.bytes.clear();
  return pieces_.size();
}

void Transcript::add_lemma(std::span<const Recorder::Chunk> lemma, bool closes) {
  mark();
  for (const Recorder::Chunk& chunk : lemma) pieces_.push_back({.chunk = chunk, .closes = closes});
}

void Transcript::close(Recorder::Block halves) {
  std::vector<Recorder::Chunk> steps;
  for (Mark at = 0, end = mark(); at < end; ++at) {
    if (at < needed_ || pieces_[at].closes) steps.push_back(pieces_[at].chunk);
  }
  recorder_->fill(block_, steps, halves);
}

Recorder::Block Transcript::split(const Encoder& step) {
  pending_.bytes += step.bytes;
  keep_all();
  const Recorder::Block halves = recorder_->add_blocks(2);
  close(halves);
  return halves;
}

}  // namespace nir::verifier
