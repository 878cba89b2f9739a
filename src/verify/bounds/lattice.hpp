#pragma once

#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string_view>
#include <utility>
#include <variant>

#include "src/verify/bounds/batched_ibp.hpp"
#include "src/verify/bounds/domain.hpp"
#include "src/verify/bounds/problem.hpp"

namespace nir::verifier {

/// Why something is left unproved.
struct Doubt {
  std::string_view reason;  ///< A literal.
};

/// No point that was looked at is a counterexample.
struct Safe {};

using Judgement = std::variant<Safe, Doubt, Candidate>;

/// Decides a point of a region at which batched IBP cannot rule these cases out.
using PointOracle = std::function<Judgement(std::size_t region, std::span<const std::uint32_t> cases,
                                            std::span<const double> point, const std::stop_token& stop)>;

/// Shrinks the box to its integers. A domain without any is proved.
void round_inwards(const Problem& problem, Domain& domain);

/// How many points a rounded box has. Infinity if an input that is no integer varies.
double count_points(const Problem& problem, const Box& box);

/// Decides boxes of integers point by point. Each thread needs its own.
class Lattice {
 public:
  Lattice(const Problem& problem, std::stop_token stop) : problem_(&problem), stop_(std::move(stop)) {}

  /// Runs every point of a domain. It is then proved, unless a point is not safe or there is a stop.
  Judgement enumerate(Domain& domain, const PointOracle& oracle);

 private:
  const Problem* problem_;
  std::stop_token stop_;
  std::optional<BatchedIbp> ibp_;
};

}  // namespace nir::verifier
