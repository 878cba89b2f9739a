#include "src/verify/proof/lemma_checker.hpp"

#include <cmath>
#include <ranges>
#include <stdexcept>
#include <string>

#include "src/verify/network/fused/copies.hpp"
#include "src/verify/proof/encoder.hpp"

namespace nir::verifier {
namespace {

std::string encode(const Certificate& certificate, const Recorder& recorder) {
  Encoder step;
  step.tag(LemmaStep::lagrange);
  for (const auto& [constraint, weight] : certificate.constraints) step.real(weight > 0 ? weight : 0);
  const auto is_given = [](const Certificate::Coefficient& multiplier) { return std::isfinite(multiplier.value); };
  step.natural(static_cast<std::uint64_t>(std::ranges::count_if(certificate.multipliers, is_given)));
  std::int64_t previous = 0;
  for (const auto& [id, value] : certificate.multipliers | std::views::filter(is_given)) {
    const auto number = static_cast<std::int64_t>(recorder.neuron_number(id));
    step.integer(number - std::exchange(previous, number)).real(value);
  }
  return std::move(step.bytes);
}

}  // namespace

void LemmaChecker::adopt(const std::shared_ptr<const Snapshot>& snapshot) {
  if (snapshot == snapshot_) return;
  const FusedNetwork& network = snapshot->problem().fused;
  if (!checker_ || &checker_->network() != &network) {
    checker_.emplace(network);
    copies_.clear();
    for (const FusedLayer& layer : network.layers) {
      for (Neuron neuron = 0; layer.kind != LayerKind::relu && neuron < layer.size; ++neuron) {
        const std::optional<NeuronId> original = original_of(network, layer, neuron);
        if (original) copies_[*original].push_back(static_cast<NeuronId>(layer.offset + neuron));
      }
    }
  }
  snapshot_ = snapshot;
  checker_->set_ranges(snapshot->domain().inputs, snapshot->domain().pre_activations, snapshot->domain().ball.get());
}

std::span<const NeuronId> LemmaChecker::copies_of(NeuronId original) const {
  const auto found = copies_.find(original);
  return found == copies_.end() ? std::span<const NeuronId>() : found->second;
}

void LemmaChecker::tie_to_result(NeuronId curve, Interval z, Certificate& certificate) const {
  const FusedLayer& layer = checker_->network().layers[layer_at(checker_->network(), curve)];
  if (layer.kind != LayerKind::curve || copies_of(curve).empty()) return;
  const Interval values = layer.curve_of(curve - layer.offset).range(z);
  for (const NeuronId copy : copies_of(curve)) certificate.ranges.push_back({.id = copy, .z = values});
}

// A split also narrows the other copies of the same value, and the copies of what a curve makes of it.
void LemmaChecker::tie(const Certificate::Range& split, Certificate& certificate) const {
  const FusedNetwork& network = checker_->network();
  const FusedLayer& layer = network.layers[layer_at(network, split.id)];
  tie_to_result(split.id, split.z, certificate);
  // The halves of a step leave a gap that only it can cover.
  if (layer.kind == LayerKind::relu || rule_of(layer.curve).kind == CurveKind::step) return;
  const std::optional<NeuronId> original = original_of(network, layer, static_cast<Neuron>(split.id - layer.offset));
  for (const NeuronId copy : original ? copies_of(*original) : std::span<const NeuronId>()) {
    if (copy == split.id) continue;
    certificate.ranges.push_back({.id = copy, .z = split.z});
    tie_to_result(copy, split.z, certificate);
  }
}

void LemmaChecker::fill_in(const Leaf& leaf, Certificate& certificate) const {
  const Lemma& lemma = *leaf.lemma();
  if (lemma.snapshot_ != snapshot_) throw std::logic_error("the leaves of a batch are of different snapshots");
  certificate.constraints.resize(lemma.conjunction().size());
  for (const auto& [weighted, index] : std::views::zip(certificate.constraints, lemma.conjunction())) {
    weighted.constraint = &snapshot_->problem().query.constraints[index];
  }
  certificate.objective.clear();
  if (const std::optional<Lemma::Objective> objective = lemma.goal().objective) {
    certificate.objective.push_back({.id = objective->id, .value = objective->negated ? -1.0 : 1.0});
  }
  certificate.ranges = leaf.ranges_;
  if (copies_.empty()) return;
  for (const Certificate::Range& split : leaf.ranges_) tie(split, certificate);
}

void LemmaChecker::raise(std::span<Leaf* const> leaves, std::span<Certificate> certificates, FirstLayer first_layer) {
  if (leaves.empty()) return;
  adopt(leaves.front()->lemma()->snapshot_);
  for (const auto& [leaf, certificate] : std::views::zip(leaves, certificates)) fill_in(*leaf, certificate);
  // A proof file has no step for the hull.
  const Recorder* recorder = snapshot_->recorder_;
  const auto bounds = checker_->prove(certificates.first(std::min(leaves.size(), certificates.size())),
                                      recorder ? FirstLayer::chords : first_layer);
  for (const auto& [leaf, certificate, bound] : std::views::zip(leaves, certificates, bounds)) {
    if (!(bound > leaf->bound_)) continue;
    leaf->bound_ = bound;
    if (recorder && bound > leaf->lemma_->threshold()) {
      leaf->lemma_->record(leaf->node_, bound, encode(certificate, *recorder));
    }
  }
}

}  // namespace nir::verifier
