#include "checker/lemmas.hpp"

#include <ranges>

#include <fmt/format.h>

#include "checker/curves.hpp"

namespace nir::recheck {
namespace {

enum class Node : std::uint8_t { split = 1, lagrange, farkas };

constexpr std::size_t deepest_leaf = 1 << 16;
constexpr std::size_t most_waiting = 1 << 19;  // Numbers, in all the leaves.

}  // namespace

std::size_t Lemmas::read_neuron(Reader& reader) const {
  const std::size_t neuron = reader.index(model_.neuron_count(), "a neuron");
  if (neuron < model_.input_count()) throw Invalid(reader.position(), "a lemma takes an input for a neuron");
  return neuron;
}

// A counterexample to the case makes `sum(weight * (terms - bound))` at most zero. So a lower bound on that sum refutes
// the case if it is above zero, and a lower bound on the sum plus `sign * z` is one on `sign * z`.
void Lemmas::read(Reader& reader, Domain& domain) {
  const std::size_t number = reader.index(domain.region->cases.size() + 1, "the number of a case");
  const Case none;
  const Case& conjunction = number == 0 ? none : domain.region->cases[number - 1];
  const auto is_own = [&](const OpenCase& open) { return open.index + 1 == number; };
  Leaf root{.constraints = conjunction, .claim = std::numeric_limits<double>::denorm_min()};
  if (const std::size_t end = reader.index(3, "the kind of a lemma"); end != 0) {
    const std::size_t neuron = read_neuron(reader);
    root.objective = {neuron, end == 1 ? 1 : -1};
    root.claim = reader.real();
    if (number != 0 && !std::ranges::all_of(domain.cases, is_own)) {
      throw Invalid(reader.position(), "a bound rests on one case while another is open");
    }
    if (proved_.empty()) proved_ = domain.z;
    proved_[neuron] = proved_[neuron].meet(end == 1 ? Range{.lower = root.claim} : Range{.upper = -root.claim});
  } else {
    std::erase_if(domain.cases, is_own);
  }
  read_tree(reader, domain, conjunction, std::move(root));
}

// The tree is in preorder. Each split is followed by its lower side and then by its upper, and both must end in leaves.
void Lemmas::read_tree(Reader& reader, const Domain& domain, const Case& conjunction, Leaf leaf) {
  std::vector<Assumption>& path = leaf.assumptions;
  do {
    leaf.position = reader.position();
    const auto node = static_cast<Node>(reader.index(std::to_underlying(Node::farkas) + 1, "a node of a lemma"));
    if (node == Node::split) {
      if (path.size() == deepest_leaf) throw Invalid(leaf.position, "a lemma is too deep");
      const std::size_t neuron = read_neuron(reader);
      path.emplace_back(neuron, Range{.upper = reader.real()});
      continue;
    }
    if (node == Node::lagrange) {
      read_multipliers(reader, domain, leaf);
    } else if (node != Node::farkas || !refutes_exactly(reader, model_, domain, conjunction, path)) {
      throw Invalid(leaf.position, "a Farkas certificate does not refute its leaf");
    }
    while (!path.empty() && path.back().second.upper == infinity) path.pop_back();
    if (!path.empty()) path.back().second = {.lower = path.back().second.upper};
  } while (!path.empty());
}

void Lemmas::read_multipliers(Reader& reader, const Domain& domain, Leaf leaf) {
  for (std::size_t i = 0; i < leaf.constraints.size(); ++i) leaf.weights.push_back(reader.real());
  std::size_t neuron = 0;
  for (std::size_t left = reader.index(model_.neuron_count(), "the number of multipliers"); left > 0; --left) {
    neuron += static_cast<std::size_t>(reader.integer());
    if (neuron < model_.input_count() || neuron >= model_.neuron_count()) {
      throw Invalid(reader.position(), "a multiplier is on no neuron");
    }
    leaf.multipliers.emplace_back(neuron, reader.real());
  }
  waiting_size_ += 16 + leaf.assumptions.size() + leaf.weights.size() + leaf.multipliers.size();
  waiting_.push_back(std::move(leaf));
  if (waiting_size_ > most_waiting) check_waiting(domain);
}

// It holds of every neuron with the same argument too, and narrows what the curves among them pass on.
// Returns false if it leaves no point.
bool Lemmas::assume(BackwardPass& pass, std::size_t lane, const Assumption& assumption) const {
  const auto& [neuron, side] = assumption;
  const Range z = pass.narrow(lane, neuron, side);
  if (z.is_empty()) return false;
  if (model_.layer_of(neuron).kind == Kind::affine) return true;
  for (const std::size_t sibling : model_.readers[model_.argument[neuron]]) {
    const Range own = pass.narrow(lane, sibling, z);
    if (own.is_empty()) return false;
    const Layer& layer = model_.layer_of(sibling);
    if (layer.kind != Kind::curve || model_.readers[sibling].empty()) continue;
    const Range values = values_of_curve(layer, sibling, own);
    const auto leaves_none = [&](std::size_t reader) { return pass.narrow(lane, reader, values).is_empty(); };
    if (std::ranges::any_of(model_.readers[sibling], leaves_none)) return false;
  }
  return true;
}

void Lemmas::check_waiting(const Domain& domain) {
  const auto fill = [&](BackwardPass& pass, std::size_t lane, std::size_t index) {
    Leaf& leaf = waiting_[index];
    if (!std::ranges::all_of(leaf.assumptions, [&](const Assumption& each) { return assume(pass, lane, each); })) {
      leaf.claim = -infinity;
    }
    for (const auto& [constraint, weight] : std::views::zip(leaf.constraints, leaf.weights)) {
      if (weight > 0) pass.add_constraint(lane, model_.query.constraints[constraint], weight);
    }
    if (leaf.objective) pass.add_objective(lane, leaf.objective->first, leaf.objective->second);
    for (const auto& [neuron, value] : leaf.multipliers) pass.set_multiplier(lane, neuron, value);
  };
  const auto use = [&](const BackwardPass& pass, std::size_t first, std::size_t end) {
    const BackwardPass::Lanes bounds = pass.minimum({});
    for (std::size_t index = first; index < end; ++index) {
      const Leaf& leaf = waiting_[index];
      if (bounds[index - first] >= leaf.claim) continue;
      throw Invalid(leaf.position,
                    fmt::format("a leaf's multipliers give the bound {}, but it needs {}", bounds[index - first],
                                leaf.objective ? fmt::to_string(leaf.claim) : "one above zero"));
    }
  };
  passes_.run(domain, intervals_, BackwardPass::Method::crown, waiting_.size(), fill, use);
  waiting_.clear();
  waiting_size_ = 0;
}

bool Lemmas::finish(Domain& domain) {
  check_waiting(domain);
  if (proved_.empty()) return false;
  domain.z = std::exchange(proved_, {});
  if (std::ranges::any_of(domain.z, &Range::is_empty)) domain.cases.clear();
  return true;
}

}  // namespace nir::recheck
