#pragma once

#include <cstddef>
#include <cstdint>
#include <stop_token>

#include "src/verify/bounds/problem.hpp"
#include "src/verify/bounds/propagator.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/optimizer/branch_bounder.hpp"
#include "src/verify/resources/deadline.hpp"
#include "src/verify/search/split_chooser.hpp"

namespace nir::verifier {

/// What is known of the least value of a case's one term.
struct End {
  double proved = -infinity;
  double value = infinity;  ///< At the best point, in the network.
  Candidate best;
  bool is_finished = false;  ///< Whether more time would change nothing.

  void offer(const Problem& problem, Candidate candidate);
  /// Nothing above this is worth looking for.
  double threshold() const;
};

/// Branch and bound for a minimum, lowest bound first. Each better point lowers the threshold, and what was closed
/// under the old one stays closed. Each thread needs its own.
class Minimiser {
 public:
  /// Case `i` of each region is constraint `i` alone, with one output times 1 or -1. That output is a pre-activation.
  Minimiser(const Problem& problem, std::size_t memory, std::stop_token stop);

  void run(std::uint32_t index, End& end, const Deadline& deadline);

 private:
  // Each returns a lower bound on what it leaves open.
  double split_inputs(Domain root, End& end, const Deadline& deadline);
  double split_neurons(Domain root, End& end, const Deadline& deadline);
  /// Those that clipping leaves open.
  std::vector<Domain> halves_of(Domain domain, std::size_t input);
  void offer_corner(const Domain& domain, const LinearBound& linear_bound, End& end);

  Query query_;
  Problem problem_;
  std::shared_ptr<const RoundedBall> ball_;
  std::size_t memory_;
  std::stop_token stop_;
  Propagator propagator_;
  SplitChooser chooser_{propagator_};
  BranchBounder bounder_;
};

}  // namespace nir::verifier
