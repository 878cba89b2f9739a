#pragma once

#include "checker/claims.hpp"

namespace nir::recheck {

/// Checks the steps that shrink one domain. Each function throws `Invalid` for one that does not hold.
class Steps {
 public:
  enum class Step : std::uint8_t {
    update,
    bounds,
    slopes,
    imply,
    combine,
    clip,
    cuts,
    lemma,
    split,
    split_neuron,
    split_cases
  };

  Steps(const Model& model, Passes& passes, Reader& reader) : model_(model), passes_(passes), reader_(reader) {}

  /// Takes steps up to the position `end`, or until no case is open. If it stops early, it returns the kind of split.
  std::optional<Step> take(Domain& domain, std::uint64_t end) {
    known_.outdate(0);
    std::ranges::fill(known_.lines, Intervals::Lines{});
    while (!domain.cases.empty() && reader_.position() < end) {
      const auto step =
          static_cast<Step>(reader_.index(std::to_underlying(Step::split_cases) + 1, "the kind of a step"));
      if (step != Step::lemma) end_lemmas(domain);
      if (domain.cases.empty()) break;
      if (step >= Step::split) return step;
      take(step, domain);
    }
    end_lemmas(domain);
    return std::nullopt;
  }

  /// Reads a split. Returns its first part, and leaves the second. Each counterexample is in one of them.
  Domain split(Step kind, Domain& domain) {
    Domain first = domain;
    if (kind == Step::split_cases) {
      const std::size_t index = reader_.natural();
      std::erase_if(first.cases, [&](const OpenCase& open) { return open.index != index; });
      std::erase_if(domain.cases, [&](const OpenCase& open) { return open.index == index; });
      return first;
    }
    const bool of_input = kind == Step::split;
    const std::size_t n =
        of_input ? reader_.index(domain.box.size(), "the input of a split") : checked_neuron(reader_.natural());
    const double at = reader_.real();
    Range& lower = (of_input ? first.box : first.z)[n];
    Range& upper = (of_input ? domain.box : domain.z)[n];
    lower = lower.meet({.upper = at});
    upper = upper.meet({.lower = at});
    return first;
  }

 private:
  enum class Node : std::uint8_t { split, lagrange, farkas };

  void take(Step step, Domain& domain) {
    if (step == Step::bounds) bounds(domain);
    if (step == Step::slopes) slopes();
    if (step == Step::imply && update(domain)) imply(domain);
    if (step == Step::combine) combine_bounds(domain);
    if (step == Step::clip) domain.clip(false);
    if (step == Step::cuts) cuts(domain);
    if (step == Step::lemma && update(domain)) lemma(domain);
    if (step == Step::clip || step == Step::cuts) known_.outdate(0);
  }

  /// If IBP leaves some neuron no value, the domain has no counterexample.
  bool update(Domain& domain, std::size_t layer = SIZE_MAX) {
    if (!known_.update(domain, layer)) domain.cases.clear();
    return !domain.cases.empty();
  }

  std::size_t checked_neuron(std::size_t n) const {
    reader_.require(n >= model_.input_count() && n < model_.neuron_count(), "there is no such neuron");
    return n;
  }

  void bounds(Domain& domain) {
    const std::size_t at = reader_.index(model_.layers.size(), "a layer");
    const std::size_t cuts = reader_.index(domain.cuts.size() + 1, "a count of cuts");
    if (!update(domain, at)) return;
    std::vector<std::pair<std::size_t, Range>> ranges;
    std::array<std::vector<Claim>, 2> by;  // IBP, and CROWN.
    for (std::size_t left = reader_.natural(), next = model_.layers[at].first; left > 0; --left) {
      const std::size_t entry = reader_.index(9 * (model_.layers[at].end - next), "an entry of a layer's bounds");
      const std::size_t n = checked_neuron(next + (entry / 9));
      next = n + 1;
      for (const auto& [sign, how] : {std::pair(1.0, entry % 3), std::pair(-1.0, entry / 3 % 3)}) {
        if (how == 0) continue;
        const Claim claim{.position = reader_.position(), .neuron = n, .sign = sign, .least = reader_.real()};
        ranges.emplace_back(n, claim.range());
        if (!((sign > 0 ? known_.z[n].lower : -known_.z[n].upper) >= claim.least)) by[how - 1].push_back(claim);
      }
    }
    prove(by[0], model_, domain, known_, passes_, Method::ibp);
    prove(by[1], model_, domain, known_, passes_, Method::crown, cuts);
    for (const auto& [n, range] : ranges) {
      domain.z[n] = domain.z[n].meet(range);
      if (domain.z[n].is_empty()) domain.cases.clear();
    }
    known_.outdate(at);
  }

  void slopes() {
    const std::size_t at = reader_.index(model_.layers.size(), "a layer");
    reader_.require(model_.layers[at].kind == Kind::curve, "a layer that is no curve is given slopes");
    for (std::size_t n = model_.layers[at].first; n < model_.layers[at].end; ++n) {
      known_.lines[n].slopes = {reader_.real(), reader_.real()};
    }
    known_.outdate(at);
  }

  // A counterexample to a case has `terms - bound <= 0` for each of its constraints, and so has any lower bound on
  // that.
  void imply(Domain& domain) {
    std::vector<Claim> wanted;
    for (OpenCase& open : domain.cases) {
      open.bounds.resize(domain.region->cases[open.index].size());
      for (const auto& [index, bound] : zip(domain.region->cases[open.index], open.bounds)) {
        wanted.push_back(
            {.least = -infinity, .constraints = {{&model_.query.constraints[index], 1}}, .result = &bound});
      }
    }
    prove(wanted, model_, domain, known_, passes_);
  }

  // The case may be closed already, since the checker's bounds are a little tighter than the search's.
  void combine_bounds(Domain& domain) {
    const std::size_t index = reader_.index(domain.region->cases.size(), "a case");
    std::vector<double> weights(domain.region->cases[index].size());
    for (double& weight : weights) weight = reader_.real();
    const auto open = std::ranges::lower_bound(domain.cases, index, {}, &OpenCase::index);
    if (open == domain.cases.end() || open->index != index || open->bounds.empty()) return;
    open->bounds.resize(weights.size());
    open->bounds.push_back(combine(open->bounds, weights, domain.box));
  }

  void cuts(Domain& domain) {
    reader_.require(domain.cases.size() == 1, "a case's linear bounds become cuts while another case is open");
    std::vector<LinearBound> choices = domain.cuts;
    choices.append_range(domain.cases.front().bounds);
    domain.clip(true);
    domain.cuts.resize(reader_.index(most_cuts(domain.box) + 1, "a count of cuts"));
    for (LinearBound& cut : domain.cuts) cut = choices[reader_.index(choices.size(), "a cut")];
  }

  // Its leaves wait until they fill many passes. It may close its case at once, since one that fails later makes the
  // whole proof invalid. Its bound must wait, since all lemmas of a run are about the domain as it was before them.
  void lemma(Domain& domain) {
    const std::size_t number = reader_.index(domain.region->cases.size() + 1, "the number of a case");
    const auto is_own = [&](const OpenCase& open) { return open.index + 1 == number; };
    Claim root{.sign = std::array{0.0, 1.0, -1.0}[reader_.index(3, "the kind of a lemma")]};
    if (root.sign == 0) {
      std::erase_if(domain.cases, is_own);
    } else {
      root.neuron = checked_neuron(reader_.natural());
      root.least = reader_.real();
      reader_.require(number == 0 || std::ranges::all_of(domain.cases, is_own), "a bound rests on one of many cases");
      if (after_lemmas_.empty()) after_lemmas_ = domain.z;
      after_lemmas_[root.neuron] = after_lemmas_[root.neuron].meet(root.range());
    }
    tree(domain, number == 0 ? Case() : domain.region->cases[number - 1], root);
  }

  // In preorder: each split is followed by its lower side and then by its upper, and both must end in leaves.
  void tree(const Domain& domain, const Case& conjunction, Claim claim) {
    Path& path = claim.path;
    do {
      claim.position = reader_.position();
      const auto node = static_cast<Node>(reader_.index(3, "the kind of a lemma's node"));
      if (node == Node::split) {
        if (path.size() == 1 << 16) reader_.reject("a lemma is too deep for the checker");
        const std::size_t n = checked_neuron(reader_.natural());
        path.emplace_back(n, Range{.upper = reader_.real()});
        continue;
      }
      if (node == Node::lagrange) add_leaf(domain, conjunction, claim);
      reader_.require(node == Node::lagrange || Farkas(reader_, model_, domain, path).refutes(conjunction),
                      "a Farkas certificate does not refute its leaf");
      while (!path.empty() && path.back().second.upper == infinity) path.pop_back();
      if (!path.empty()) path.back().second = {.lower = path.back().second.upper};
    } while (!path.empty());
  }

  void add_leaf(const Domain& domain, const Case& conjunction, Claim leaf) {
    for (const std::uint32_t i : conjunction) {
      leaf.constraints.emplace_back(&model_.query.constraints[i], reader_.real());
    }
    for (std::size_t left = reader_.index(model_.neuron_count(), "a count of multipliers"), n = 0; left > 0; --left) {
      n = checked_neuron(n + static_cast<std::size_t>(reader_.integer()));
      leaf.multipliers.emplace_back(n, reader_.real());
    }
    numbers_waiting_ += 16 + leaf.path.size() + leaf.constraints.size() + leaf.multipliers.size();
    leaves_.push_back(std::move(leaf));
    if (numbers_waiting_ > 1 << 19) prove_leaves(domain);
  }

  void prove_leaves(const Domain& domain) {
    prove(std::exchange(leaves_, {}), model_, domain, known_, passes_);
    numbers_waiting_ = 0;
  }

  void end_lemmas(Domain& domain) {
    prove_leaves(domain);
    if (after_lemmas_.empty()) return;
    domain.z = std::exchange(after_lemmas_, {});
    if (std::ranges::any_of(domain.z, &Range::is_empty)) domain.cases.clear();
    known_.outdate(0);
  }

  const Model& model_;
  Passes& passes_;
  Reader& reader_;
  Intervals known_{model_};
  std::vector<Claim> leaves_;
  std::size_t numbers_waiting_ = 0;
  std::vector<Range> after_lemmas_;  // The domain's `z`, once the lemmas so far have been checked. Empty for no change.
};

}  // namespace nir::recheck
