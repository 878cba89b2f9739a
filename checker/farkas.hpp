#pragma once

#include <map>

#include "checker/domain.hpp"
#include "checker/model.hpp"
#include "checker/reader.hpp"

namespace nir::recheck {

/// The sides of the splits above a leaf: a neuron's `z` is in a range.
using Path = std::vector<std::pair<std::size_t, Range>>;

/// A weighted sum of inequalities, `constant + sum(coefficient * h) <= 0`, that every counterexample of a leaf meets.
/// Substituting neurons, and replacing terms by their least values, keeps it true. Nothing here rounds.
class Farkas {
 public:
  Farkas(Reader& reader, const Model& model, const Domain& domain, const Path& path)
      : reader_(reader), model_(model), domain_(domain), path_(path) {}

  /// Reads the weights, and says whether their sum is false.
  bool refutes(const Case& conjunction) {
    for (const std::uint32_t index : conjunction) {
      const Constraint& constraint = model_.query.constraints[index];
      const Number weight = std::max(Number(), reader_.rational());
      constant_ = constant_ - (weight * constraint.bound);
      strict_ = strict_ || (constraint.strict && weight.sign() > 0);
      for (const auto& [i, number] : constraint.inputs) add(i, weight * number);
      for (const auto& [i, number] : constraint.outputs) add(model_.layers.back().first + i, weight * number);
    }
    for (const LinearBound& cut : domain_.cuts | std::views::take(reader_.index(domain_.cuts.size() + 1, "a count"))) {
      const Number weight = std::max(Number(), reader_.rational());
      constant_ = constant_ + (weight * exact(cut.offset));
      for (std::size_t i = 0; i < cut.weights.size(); ++i) add(i, weight * exact(cut.weights[i]));
    }
    for (std::uint64_t left = reader_.natural(); left > 0; --left) {
      const std::size_t n = reader_.index(model_.neuron_count(), "a neuron");
      reader_.require(model_.layer_of(n).kind == Kind::relu, "a Farkas certificate weighs a neuron that is no ReLU");
      const Number weight = reader_.rational();
      constant_ = constant_ - (weight * exact(weight.sign() > 0 ? range_of(n).upper : range_of(n).lower));
      add(model_.argument[n], weight);
    }
    while (!terms_.empty()) {
      const auto last = terms_.extract(std::prev(terms_.end()));
      if (last.mapped().sign() != 0) replace(model_.layer_of(last.key()), last.key(), last.mapped());
    }
    return constant_.sign() >= (strict_ ? 0 : 1) || box_has_left_region();
  }

 private:
  bool box_has_left_region() const {
    const auto is_before = [](const Number& a, const Number& b, bool strict) { return strict ? a <= b : a < b; };
    return std::ranges::any_of(zip(domain_.region->box, domain_.box), [&](const auto& both) {
      const auto& [range, x] = both;
      return is_before(exact(x.upper), range.lower, range.lower_strict) ||
             is_before(range.upper, exact(x.lower), range.upper_strict);
    });
  }

  Number exact(double value) const {
    reader_.require(std::isfinite(value), "a Farkas certificate needs a number that is not finite");
    return Number(value);
  }

  void add(std::size_t n, const Number& coefficient) {
    terms_[n] = terms_[n] + coefficient;
    if (terms_.size() > 1 << 16) reader_.reject("a Farkas certificate has too many terms for the checker");
  }

  Range range_of(std::size_t n) const {
    Range z = domain_.z[n];
    for (const auto& [split, side] : path_) z = split == n ? z.meet(side) : z;
    return z;
  }

  void replace(const Layer& layer, std::size_t n, const Number& a) {
    if (layer.kind == Kind::input) {
      const InputRange& range = domain_.region->box[n];
      const Number in_region = a * (a.sign() > 0 ? range.lower : range.upper);
      const Number in_box = a * exact(a.sign() > 0 ? domain_.box[n].lower : domain_.box[n].upper);
      constant_ = constant_ + std::max(in_region, in_box);
      strict_ = strict_ || (in_region >= in_box && (a.sign() > 0 ? range.lower_strict : range.upper_strict));
    } else if (layer.kind == Kind::affine && (layer.affine->relative_error == 0 || !layer.affine->divisors.empty())) {
      const std::vector<double>& divisors = layer.affine->divisors;
      constant_ = constant_ + (a * exact(layer.bias(n)));
      layer.for_each_weight(n, [&](std::size_t source, double weight) {
        if (weight != 0) add(source, divisors.empty() ? a * exact(weight) : a / exact(divisors[n - layer.first]));
      });
    } else if (const Range z = range_of(n);
               layer.kind == Kind::relu && (z.lower >= 0 || z.upper <= 0 || model_.slope[n] == 1)) {
      add(model_.argument[n], z.lower >= 0 ? a : a * exact(model_.slope[n]));
    } else {
      reader_.require(layer.kind == Kind::relu, "a Farkas certificate meets a layer that has no exact form");
      constant_ = constant_ + std::min({a * exact(model_.slope[n]) * exact(z.lower), Number(), a * exact(z.upper)});
    }
  }

  Reader& reader_;
  const Model& model_;
  const Domain& domain_;
  const Path& path_;
  std::map<std::size_t, Number> terms_;
  Number constant_;
  bool strict_ = false;  // Then the sum is below zero.
};

}  // namespace nir::recheck
