#include "src/verify/proof/lemma.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "src/verify/proof/encoder.hpp"

namespace nir::verifier {
namespace {

const FusedLayer& layer_of(const FusedNetwork& network, NeuronId id) {
  const std::size_t layer = layer_at(network, id);
  if (layer == 0 || id - network.layers[layer].offset >= network.layers[layer].size) {
    throw std::out_of_range("a lemma names no neuron");
  }
  return network.layers[layer];
}

}  // namespace

// At a step, the reals between two neighbouring doubles belong to the half whose value they share: see `Split`.
double SplitOfNeuron::start_of_upper_half(const FusedNetwork& network) const {
  const FusedLayer& layer = layer_of(network, id);
  const bool is_step = layer.kind == LayerKind::curve && rule_of(layer.curve).kind == CurveKind::step;
  return is_step && std::abs(at) < 0x1p50 ? std::nextafter(at, infinity) : at;
}

Leaf Lemma::start(std::shared_ptr<const Snapshot> snapshot, Goal goal) {
  const Domain& domain = snapshot->domain();
  if (domain.pre_activations.lower.empty()) throw std::logic_error("a lemma needs a domain that has been bounded");
  if (goal.objective) layer_of(snapshot->problem().fused, goal.objective->id);
  if (goal.case_index ? !std::ranges::binary_search(domain.cases, *goal.case_index) : !goal.objective) {
    throw std::out_of_range("a lemma names no open case");
  }
  Leaf root;
  root.lemma_.reset(new Lemma(std::move(snapshot), goal));
  return root;
}

const Case& Lemma::conjunction() const {
  static const Case none;
  return goal_.case_index ? snapshot_->problem().query.regions[snapshot_->domain().region].cases[*goal_.case_index]
                          : none;
}

double Lemma::bound() const {
  const std::scoped_lock lock(mutex_);
  return open_leaves_ == 0 ? least_ : -infinity;
}

double Lemma::threshold() const {
  if (!goal_.objective) return 0;
  const Box& z = snapshot_->domain().pre_activations;
  return goal_.objective->negated ? -z.upper[goal_.objective->id] : z.lower[goal_.objective->id];
}

void Lemma::record(std::size_t node, double bound, std::string_view certificate) {
  const Recorder::Chunk chunk = recorder()->store(certificate);
  const std::scoped_lock lock(mutex_);
  records_[node].bound = bound;
  records_[node].certificate = chunk;
}

std::vector<Recorder::Chunk> Lemma::chunks(double claim) const {
  Encoder head;
  head.tag(ProofStep::lemma).natural(goal_.case_index ? *goal_.case_index + 1ULL : 0);
  if (goal_.objective) {
    head.natural(goal_.objective->negated ? 2 : 1).natural(recorder()->neuron_number(goal_.objective->id)).real(claim);
  } else {
    head.natural(0);
  }
  std::vector chunks{recorder()->store(head.bytes)};
  const std::scoped_lock lock(mutex_);
  for (std::vector<std::size_t> stack{0}; !stack.empty();) {
    const Record& node = records_[stack.back()];
    stack.pop_back();
    const bool is_leaf = node.halves == 0 || node.bound >= least_;
    chunks.push_back(is_leaf ? node.certificate : node.split);
    if (!is_leaf) stack.insert(stack.end(), {node.halves + 1, node.halves});
  }
  return chunks;
}

const std::shared_ptr<Lemma>& Leaf::lemma() const {
  if (!lemma_) throw std::logic_error("a leaf is used after it has been handed in");
  return lemma_;
}

Domain Leaf::domain() const {
  Domain part = lemma()->snapshot().domain();
  if (const std::optional<std::uint32_t> index = lemma_->goal_.case_index) part.cases = {*index};
  for (const auto& [id, z] : ranges_) {
    part.pre_activations.lower[id] = z.lower;
    part.pre_activations.upper[id] = z.upper;
    if (!std::ranges::contains(part.splits, id)) part.splits.push_back(id);
  }
  return part;
}

Leaf Leaf::split(NeuronId id, double at) {
  const Snapshot& snapshot = lemma()->snapshot();
  const FusedLayer& layer = layer_of(snapshot.problem().fused, id);
  const auto position =
      static_cast<std::size_t>(std::ranges::find(ranges_, id, &Certificate::Range::id) - ranges_.begin());
  if (position == ranges_.size()) {
    ranges_.push_back({.id = id, .z = range_of(layer, id - layer.offset, snapshot.domain().pre_activations)});
  }
  Leaf upper;
  upper.ranges_ = ranges_;
  upper.bound_ = bound_;
  Recorder::Chunk step;
  if (Recorder* recorder = lemma_->recorder()) {
    step = recorder->store(Encoder().tag(LemmaStep::split).natural(recorder->neuron_number(id)).real(at).bytes);
  }

  const std::scoped_lock lock(lemma_->mutex_);
  ++lemma_->open_leaves_;
  upper.lemma_ = lemma_;
  ranges_[position].z.upper = std::min(ranges_[position].z.upper, at);
  upper.ranges_[position].z.lower = std::max(
      ranges_[position].z.lower, SplitOfNeuron{.id = id, .at = at}.start_of_upper_half(snapshot.problem().fused));
  if (lemma_->recorder()) {
    std::vector<Lemma::Record>& records = lemma_->records_;
    records[node_].split = step;
    node_ = records[node_].halves = records.size();
    upper.node_ = node_ + 1;
    records.resize(records.size() + 2);
  }
  return upper;
}

bool Leaf::refute(const FarkasCertificate& certificate, WorkBudget& budget) {
  const Problem& problem = lemma()->snapshot().problem();
  Recorder* recorder = lemma_->recorder();
  // In a proof file, no curve has an exact value.
  if (lemma_->goal_.objective || (recorder && !problem.fused.only_relus)) return false;
  const Domain part = domain();
  const ExactRelaxation relaxation(problem, part, budget);
  if (certificate.constraints.size() != lemma_->conjunction().size() || !relaxation.is_refuted_by(certificate)) {
    return false;
  }
  if (recorder) {
    Encoder step;
    step.tag(LemmaStep::farkas);
    for (const Number& weight : certificate.constraints) step.rational(weight);
    step.natural(certificate.cuts.size());
    for (const Number& weight : certificate.cuts) step.rational(weight);
    step.natural(certificate.neurons.size());
    for (const auto& [neuron, weight] : certificate.neurons) {
      step.natural(recorder->neuron_number(relaxation.id_of(neuron))).rational(weight);
    }
    lemma_->record(node_, infinity, step.bytes);
  }
  bound_ = infinity;
  return true;
}

bool Leaf::hand_in() {
  const std::shared_ptr<Lemma> own = lemma();
  lemma_.reset();
  const std::scoped_lock lock(own->mutex_);
  own->least_ = std::min(own->least_, bound_);
  return --own->open_leaves_ == 0;
}

}  // namespace nir::verifier
