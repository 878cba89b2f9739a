#include "src/review/diff/matching.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <unordered_map>

#include <boost/container_hash/hash.hpp>

namespace nir::review {
namespace {

using Hashes = std::vector<std::size_t>;

std::size_t hashed(std::size_t seed, auto... parts) {
  (boost::hash_combine(seed, parts), ...);
  return seed;
}

// Equal for terms that are computed alike. So an edit changes it only downstream.
Hashes hashes_of_origins(const Terms& model) {
  Hashes hashes;
  for (const Term& term : model.terms) {
    std::size_t hash = term.signature;
    for (const Edge edge : term.operands) hash = hashed(hash, model.varies(edge) ? hashes[edge.term] : 0, edge.result);
    hashes.push_back(hash);
  }
  return hashes;
}

// Equal for terms that are used alike. So an edit changes it only upstream. The order of readers plays no part.
Hashes hashes_of_uses(const Terms& model, std::span<const Both<Edge>> outputs, std::size_t side) {
  Hashes hashes(model.terms.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) hashes[outputs[i][side].term] += hashed(1, i);
  for (std::size_t term = hashes.size(); term-- > 0;) {
    hashes[term] = hashed(hashes[term], model.terms[term].signature);
    for (std::size_t slot = 0; const Edge edge : model.terms[term].operands) {
      if (model.varies(edge)) hashes[edge.term] += hashed(hashes[term], slot, edge.result);
      ++slot;
    }
  }
  return hashes;
}

// Each pass pairs some of the terms that are left, the surest first, and takes time in proportion to the models.
class Matcher {
 public:
  explicit Matcher(const Both<Terms>& models) : models_(models) {
    for (const std::size_t side : {0, 1}) {
      found_.partners[side].assign(models[side].terms.size(), no_term);
      is_passed_[side].resize(models[side].terms.size());
    }
  }

  Matching run(std::span<const Both<Edge>> outputs) && {
    // After a single edit, these two leave nothing but the edit.
    const Both<Hashes> origins{hashes_of_origins(models_[0]), hashes_of_origins(models_[1])};
    pair_unique([&](std::size_t side, TermId term) { return std::optional(origins[side][term]); });
    const Both<Hashes> uses{hashes_of_uses(models_[0], outputs, 0), hashes_of_uses(models_[1], outputs, 1)};
    pair_unique([&](std::size_t side, TermId term) {
      return models_[side][term].is_live ? std::optional(uses[side][term]) : std::nullopt;
    });
    pair_unique([&](std::size_t side, TermId term) {
      return has_weights(side, term) ? std::optional(models_[side][term].signature) : std::nullopt;
    });
    pair_readers(&Term::signature, /*only_unique=*/true);
    pair_readers(&Term::label, /*only_unique=*/true);
    pair_operands(outputs);
    pair_readers(&Term::signature, /*only_unique=*/false);
    pair_readers(&Term::op, /*only_unique=*/false);
    return std::move(found_);
  }

 private:
  bool is_free(std::size_t side, TermId term) const {
    return term != no_term && models_[side][term].kind != Term::Kind::constant && !found_.has_partner(side, term);
  }

  bool is_operation(std::size_t side, TermId term) const {
    return term != no_term && models_[side][term].kind == Term::Kind::operation;
  }

  // Enough of them to tell it from any other node.
  bool has_weights(std::size_t side, TermId term) const {
    constexpr std::int64_t least_elements = 16;
    return std::ranges::any_of(models_[side][term].operands, [&](Edge edge) {
      return models_[side].is_constant(edge) && models_[side][edge.term].tensor().size() >= least_elements;
    });
  }

  void pair(Both<TermId> terms) {
    found_.pairs.push_back(terms);
    for (const std::size_t side : {0, 1}) {
      if (is_free(side, terms[side])) found_.partners[side][terms[side]] = terms[1 - side];
    }
  }

  // Pairs the terms that alone have their key, in both models.
  void pair_unique(const auto& key_of) {
    struct Holders {
      Both<std::size_t> counts{};
      TermId first = no_term;
    };
    std::unordered_map<std::size_t, Holders> holders;
    std::vector<std::pair<TermId, const Holders*>> candidates;
    for (const std::size_t side : {0, 1}) {
      for (TermId term = 0; term < models_[side].terms.size(); ++term) {
        const std::optional<std::size_t> key = is_free(side, term) ? key_of(side, term) : std::nullopt;
        if (!key) continue;
        Holders& same = holders[*key];
        ++same.counts[side];
        if (side == 0) same.first = term;
        if (side == 1) candidates.emplace_back(term, &same);
      }
    }
    for (const auto& [term, same] : candidates) {
      if (same->counts == Both<std::size_t>{1, 1}) pair({same->first, term});
    }
  }

  // By the first model's terms.
  std::size_t hash_of_operands(std::size_t side, TermId term, std::size_t Term::* trait) const {
    std::size_t hash = models_[side][term].*trait;
    for (const Edge edge : models_[side][term].operands) {
      if (models_[side].varies(edge)) hash = hashed(hash, side == 0 ? edge.term : found_.partners[1][edge.term]);
    }
    return hash;
  }

  // From the inputs on: pairs the operations that have a trait in common, and whose operands are partners.
  void pair_readers(std::size_t Term::* trait, bool only_unique) {
    std::unordered_map<std::size_t, std::vector<TermId>> readers;
    for (auto term = static_cast<TermId>(models_[0].terms.size()); term-- > 0;) {
      if (is_free(0, term) && is_operation(0, term)) readers[hash_of_operands(0, term, trait)].push_back(term);
    }
    for (TermId term = 0; term < models_[1].terms.size(); ++term) {
      if (!is_free(1, term) || !is_operation(1, term)) continue;
      std::vector<TermId>& alike = readers[hash_of_operands(1, term, trait)];
      if (alike.empty() || (only_unique && alike.size() > 1)) continue;
      pair({alike.back(), term});
      alike.pop_back();
    }
  }

  // From the outputs back: pairs what partners read in the same place.
  void pair_operands(std::span<const Both<Edge>> outputs) {
    std::vector<Both<TermId>> pending;
    for (const Both<Edge>& output : outputs) pending.push_back({output[0].term, output[1].term});
    for (std::size_t next = 0; next < found_.pairs.size() || !pending.empty();) {
      if (pending.empty()) {
        const auto [first, second] = found_.pairs[next++];
        for (const auto [one, other] : std::views::zip(models_[0][first].operands, models_[1][second].operands)) {
          pending.push_back({one.term, other.term});
        }
      } else {
        const Both<TermId> terms = pending.back();
        pending.pop_back();
        if (const std::optional<Both<TermId>> further = meet(terms)) pending.push_back(*further);
      }
    }
  }

  // Pairs two terms that are read in the same place, or one with an origin of the other. Returns where to try next.
  std::optional<Both<TermId>> meet(Both<TermId> terms) {
    if (!is_operation(0, terms[0]) || !is_operation(1, terms[1])) return {};
    const Both<bool> free{is_free(0, terms[0]), is_free(1, terms[1])};
    if (!free[0] && !free[1]) return {};
    if (free[0] != free[1]) {
      if (is_parted_twin(terms, free[0] ? 1 : 0)) pair(terms);
      return {};
    }
    const Both<TermId> operands = main_operands(terms);
    if (models_[0][terms[0]].op == models_[1][terms[1]].op || are_alike(operands)) {
      pair(terms);
    } else if (const std::optional<Both<TermId>> alike = past_insertion(terms)) {
      pair(*alike);
    } else if (!is_passed_[0][terms[0]] && !is_passed_[1][terms[1]]) {
      is_passed_[0][terms[0]] = is_passed_[1][terms[1]] = true;
      return operands;
    }
    return {};
  }

  Both<TermId> main_operands(Both<TermId> terms) const {
    return {models_[0].main_operand(terms[0]).term, models_[1].main_operand(terms[1]).term};
  }

  bool are_alike(Both<TermId> terms) const {
    if (terms[0] == no_term || terms[1] == no_term) return terms[0] == terms[1];
    if (found_.has_partner(0, terms[0]) || found_.has_partner(1, terms[1])) return found_.are_paired(terms);
    return models_[0][terms[0]].label == models_[1][terms[1]].label;
  }

  // Equal nodes are one term. If only one of them is edited, that term has two partners.
  bool is_parted_twin(Both<TermId> terms, std::size_t taken) const {
    const Term& whole = models_[taken][terms[taken]];
    const Term& part = models_[1 - taken][terms[1 - taken]];
    const TermId partner = found_.partners[taken][terms[taken]];
    if (std::ranges::contains(part.operands, partner, &Edge::term)) return false;
    return whole.is_repeated && (whole.op == part.op || are_alike(main_operands(terms)));
  }

  // The nearest origin of either term that has the other's operator.
  std::optional<Both<TermId>> past_insertion(Both<TermId> terms) const {
    constexpr int longest_insertion = 16;
    Both<TermId> origins = terms;
    for (int step = 0; step < longest_insertion; ++step) {
      for (const std::size_t side : {1, 0}) {
        if (!is_free(side, origins[side])) continue;
        origins[side] = models_[side].main_operand(origins[side]).term;
        Both<TermId> tried = terms;
        tried[side] = origins[side];
        if (is_free(side, origins[side]) && models_[0][tried[0]].op == models_[1][tried[1]].op) return tried;
      }
    }
    return {};
  }

  const Both<Terms>& models_;
  Matching found_;
  Both<std::vector<bool>> is_passed_;
};

}  // namespace

Matching match_terms(const Both<Terms>& models, std::span<const Both<Edge>> outputs) {
  return Matcher(models).run(outputs);
}

}  // namespace nir::review
