#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string_view>
#include <vector>

#include "src/verify/bounds/batched_ibp.hpp"
#include "src/verify/bounds/domain.hpp"
#include "src/verify/bounds/problem.hpp"

namespace nir::verifier {

/// What is found at single points.
struct Judgement {
  enum class Kind : std::uint8_t { safe, doubtful, counterexample };

  Kind kind = Kind::safe;
  Candidate candidate;      ///< Of a counterexample.
  std::string_view reason;  ///< Of a doubt. It is a literal.
};

/// Decides a point of a region at which the BatchedIbp cannot rule these cases out.
using PointOracle =
    std::function<Judgement(std::size_t region, std::span<const std::uint32_t> cases, std::span<const double> point)>;

/// Whether no outputs within these ranges meet a case at this input.
bool rules_out(const Query& query, const Case& conjunction, std::span<const double> point,
               std::span<const double> lower, std::span<const double> upper);

/// Proofs that rest on some inputs being integers. Each thread needs its own.
class Lattice {
 public:
  Lattice(const Problem& problem, std::stop_token stop) : problem_(&problem), stop_(std::move(stop)) {}

  /// Shrinks the box to its integers. A domain without any is proved.
  void round_inwards(Domain& domain) const;

  /// How many points a rounded box has. Infinity if an input that is no integer varies.
  double count_points(const Box& box) const;

  /// Runs every point of a rounded domain. It is then proved, unless one is not safe or there is a stop.
  Judgement enumerate(Domain& domain, const PointOracle& oracle);

 private:
  const Problem* problem_;
  std::stop_token stop_;
  std::optional<BatchedIbp> ibp_;
};

}  // namespace nir::verifier
