#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <exception>
#include <map>
#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

#include "src/verify/bounds/domain.hpp"
#include "src/verify/bounds/problem.hpp"

namespace nir::verifier {

/// Thrown to leave an exact computation that cannot be finished.
struct Undecided : std::exception {};

/// Limits an exact computation by a count of operations, so that its outcome does not depend on the machine's load.
struct WorkBudget {
  std::int64_t operations = 0;
  std::stop_token stop;

  void spend() {
    if (--operations < 0 || stop.stop_requested()) throw Undecided{};
  }
};

/// `real + delta * d`, for every small enough positive `d`. It makes `x < c` into `x <= c - d`.
struct DeltaRational {
  Number real;
  Number delta;

  std::strong_ordering operator<=>(const DeltaRational&) const = default;
  bool operator==(const DeltaRational&) const = default;

  static DeltaRational lower_bound(Number value, bool strict) {
    return {.real = std::move(value), .delta = Number(strict ? 1 : 0)};
  }
  static DeltaRational upper_bound(Number value, bool strict) {
    return {.real = std::move(value), .delta = Number(strict ? -1 : 0)};
  }
};

DeltaRational operator+(const DeltaRational& left, const DeltaRational& right);
DeltaRational operator-(const DeltaRational& left, const DeltaRational& right);
DeltaRational operator*(const Number& factor, const DeltaRational& value);

struct ExactRange {
  std::optional<DeltaRational> lower;
  std::optional<DeltaRational> upper;
};

/// The sum of the terms is at most `bound`.
struct Inequality {
  std::map<LayerElement, Number> terms;  ///< In topological order.
  DeltaRational bound;

  void add(LayerId layer, std::size_t index, const Number& coefficient);
};

/// One of McCormick's planes for a product or a square: `(x - a) (y - b)` has a known sign, where `a` and `b` are ends
/// of the factors' ranges.
struct Plane {
  LayerElement product;
  std::array<bool, 2> at_upper_end{};
};

/// Weights on the inequalities that a counterexample meets, whose sum nothing meets (Farkas's lemma).
struct FarkasCertificate {
  std::vector<Number> constraints;  ///< Those of the case.
  std::vector<Number> cuts;
  /// On `z <= upper` for a positive weight, and on `z >= lower` for a negative one, with `z` an activation's
  /// argument, or else the element itself.
  std::vector<std::pair<LayerElement, Number>> neurons;
  std::vector<std::pair<Plane, Number>> planes;
};

/// How far back an inequality is rewritten.
enum class Depth : bool {
  weights,  ///< Only as far as the last layers with weights, which are then free too. That is enough for a
            ///< contradiction.
  inputs,
};

/// One case of a domain in rational arithmetic, with the Network's own weights and the query's literals as written.
/// An unstable ReLU, a curve and a product are free variables within their ranges. Each function may throw `Undecided`.
class ExactRelaxation {
 public:
  ExactRelaxation(const Problem& problem, const Domain& domain, WorkBudget& budget, Depth depth = Depth::inputs)
      : problem_(problem), domain_(domain), budget_(budget), depth_(depth) {}

  /// Of the domain's first case.
  const Case& conjunction() const { return problem_.query.regions[domain_.region].cases[domain_.cases.at(0)]; }

  /// The certificate's weighted sum, in terms of inputs and free variables.
  Inequality sum(const FarkasCertificate& certificate) const;

  /// Rewrites an inequality in those terms.
  void substitute(Inequality& inequality) const;

  /// Of an input, a free variable or a factor.
  ExactRange range_of(LayerElement element) const;

  NeuronId id_of(LayerElement element) const;

  /// Nothing unless it is a product or a square.
  std::optional<std::array<LayerElement, 2>> factors_of(LayerElement element) const;

  bool is_refuted_by(const FarkasCertificate& certificate) const;

 private:
  bool replace(LayerElement element, const Number& coefficient, Inequality& inequality) const;
  const FusedLayer& layer_of(LayerElement element) const;
  LayerElement argument_of(LayerElement neuron) const;
  void add_plane(const Plane& plane, const Number& weight, Inequality& total) const;

  const Problem& problem_;
  const Domain& domain_;
  WorkBudget& budget_;
  Depth depth_;
};

}  // namespace nir::verifier
