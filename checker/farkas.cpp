#include "checker/farkas.hpp"

#include <map>
#include <ranges>

namespace nir::recheck {
namespace {

constexpr std::size_t most_terms = 1 << 16;

/// A weighted sum of inequalities, `constant + sum(coefficient * h) <= 0`, that every counterexample meets.
/// Substituting neurons, and replacing terms by their least values, keeps it true.
class Inequality {
 public:
  Inequality(Reader& reader, const Model& model, const Domain& domain, std::span<const Assumption> assumptions)
      : reader_(reader), model_(model), domain_(domain), assumptions_(assumptions) {}

  void read(const Case& conjunction) {
    for (const std::uint32_t index : conjunction) {
      const Constraint& constraint = model_.query.constraints[index];
      const Number weight = reader_.rational();
      if (weight.sign() <= 0) continue;
      constant_ = constant_ - (weight * constraint.bound);
      strict_ = strict_ || constraint.strict;
      for (const Term& term : constraint.inputs) add(term.index, weight * term.coefficient);
      for (const Term& term : constraint.outputs)
        add(model_.layers.back().first + term.index, weight * term.coefficient);
    }
    for (const LinearBound& cut :
         std::span(domain_.cuts).first(reader_.index(domain_.cuts.size() + 1, "the number of cuts"))) {
      const Number weight = reader_.rational();
      if (weight.sign() <= 0) continue;
      constant_ = constant_ + (weight * exact(cut.offset));
      for (std::size_t input = 0; input < cut.weights.size(); ++input) add(input, weight * exact(cut.weights[input]));
    }
    for (std::uint64_t left = reader_.natural(); left > 0; --left) {
      const std::size_t neuron = reader_.index(model_.neuron_count(), "a neuron");
      require(model_.layer_of(neuron).kind == Kind::relu, "a Farkas certificate weighs a neuron that is no ReLU");
      const Number weight = reader_.rational();
      constant_ = constant_ - (weight * exact(weight.sign() > 0 ? range_of(neuron).upper : range_of(neuron).lower));
      add(model_.argument[neuron], weight);
    }
  }

  bool is_false() {
    while (!terms_.empty()) {
      const auto last = terms_.extract(std::prev(terms_.end()));
      if (last.mapped().sign() != 0) replace(last.key(), last.mapped());
    }
    const auto has_no_value = [&](std::size_t input) {
      const InputRange range = input_range(input);
      return range.lower_strict || range.upper_strict ? range.lower >= range.upper : range.lower > range.upper;
    };
    return constant_.sign() >= (strict_ ? 0 : 1) ||
           std::ranges::any_of(std::views::iota(0UZ, domain_.box.size()), has_no_value);
  }

 private:
  void require(bool holds, std::string_view why) const {
    if (!holds) throw Invalid(reader_.position(), why);
  }

  Number exact(double value) const {
    require(std::isfinite(value), "a Farkas certificate needs a number that is not finite");
    return Number(value);
  }

  void add(std::size_t neuron, const Number& coefficient) {
    Number& sum = terms_[neuron];
    sum = sum + coefficient;
    require(terms_.size() <= most_terms, "a Farkas certificate has too many terms");
  }

  Range range_of(std::size_t neuron) const {
    Range z = domain_.z[neuron];
    for (const auto& [split, side] : assumptions_) z = split == neuron ? z.meet(side) : z;
    return z;
  }

  /// The query's own range, met with the box.
  InputRange input_range(std::size_t input) const {
    InputRange range = domain_.region->box[input];
    const Number lower = exact(domain_.box[input].lower);
    const Number upper = exact(domain_.box[input].upper);
    return {.lower = std::max(range.lower, lower),
            .upper = std::min(range.upper, upper),
            .lower_strict = range.lower_strict && range.lower >= lower,
            .upper_strict = range.upper_strict && range.upper <= upper};
  }

  void replace(std::size_t neuron, const Number& a) {
    const Layer& layer = model_.layer_of(neuron);
    if (layer.kind == Kind::input) {
      const InputRange range = input_range(neuron);
      constant_ = constant_ + (a * (a.sign() > 0 ? range.lower : range.upper));
      strict_ = strict_ || (a.sign() > 0 ? range.lower_strict : range.upper_strict);
    } else if (layer.kind == Kind::affine) {
      const std::vector<double>& divisors = layer.affine->divisors;
      require(layer.affine->relative_error == 0 || !divisors.empty(),
              "a Farkas certificate meets weights that are rounded");
      constant_ = constant_ + (a * exact(layer.bias(neuron)));
      layer.for_each_weight(neuron, [&](std::size_t source, double weight) {
        if (weight != 0) add(source, divisors.empty() ? a * exact(weight) : a / exact(divisors[neuron - layer.first]));
      });
    } else {
      require(layer.kind == Kind::relu, "a Farkas certificate meets a curve or a product");
      const Range z = range_of(neuron);
      const Number slope = exact(model_.slope[neuron]);
      if (z.lower >= 0 || z.upper <= 0 || slope == Number(1)) {
        add(model_.argument[neuron], z.lower >= 0 ? a : a * slope);
      } else {
        constant_ = constant_ + std::min({a * slope * exact(z.lower), Number(), a * exact(z.upper)});
      }
    }
  }

  Reader& reader_;
  const Model& model_;
  const Domain& domain_;
  std::span<const Assumption> assumptions_;
  std::map<std::size_t, Number> terms_;
  Number constant_;
  bool strict_ = false;  // Then it is below zero.
};

}  // namespace

bool refutes_exactly(Reader& reader, const Model& model, const Domain& domain, const Case& conjunction,
                     std::span<const Assumption> assumptions) {
  Inequality inequality(reader, model, domain, assumptions);
  inequality.read(conjunction);
  return inequality.is_false();
}

}  // namespace nir::recheck
