#include "src/verify/proof/choices.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "src/verify/attack/replay.hpp"
#include "src/verify/bounds/grid.hpp"
#include "src/verify/resources/deadline.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

/// Adds what is left of some regions where an alternative holds.
void add_narrowed(std::span<const Region> regions, const Alternative& alternative, std::vector<Region>& to) {
  for (Region region : regions) {
    const auto fits = [&](const Constraint& bound) {
      const auto& [input, coefficient] = bound.inputs.front();
      InputRange half = region.box[input];
      (coefficient.sign() > 0 ? half.upper : half.lower) = bound.bound / coefficient;
      (coefficient.sign() > 0 ? half.upper_strict : half.lower_strict) = bound.strict;
      return intersect(region.box[input], half);
    };
    if (!std::ranges::all_of(alternative.bounds, fits)) continue;
    for (Case& conjunction : region.cases) conjunction.append_range(alternative.constraints);
    to.push_back(std::move(region));
  }
}

class Brancher {
 public:
  Brancher(const Query& query, const VerifyOptions& options, const DecidePart& decide)
      : query_(query), options_(options), deadline_(options), decide_(decide), part_(query) {
    part_.choices.clear();
  }

  VerifyResult run() {
    open_.push_back({.regions = query_.regions,
                     .left = {std::from_range, std::views::iota(0UZ, query_.choices.size())},
                     .share = 1});
    VerifyResult result;
    std::optional<VerifyResult> doubt;
    VerifyResult total;
    while (!open_.empty() && !result.witness) {
      Part part = std::move(open_.back());
      open_.pop_back();
      multiply_out_if_few(part);
      part_.regions = part.regions;
      const Seconds budget =
          std::max(Seconds(tuning::choices::least_seconds), tuning::choices::share_of_time * deadline_.elapsed());
      result = decide_(part_, deadline_.slice(part.left.empty() ? std::nullopt : std::optional(budget)));
      total.add_work_of(result);
      total.arithmetic = std::max(total.arithmetic, result.arithmetic);
      std::optional<Witness> near = std::exchange(result.witness, std::nullopt);
      if (result.verdict == Verdict::unsat) {
        total.progress.proved_share += part.share;
      } else if (near && (part.left.empty() || is_admitted(query_, near->inputs, near->outputs))) {
        result.witness = std::move(near);
      } else if (deadline_.expired()) {
        doubt = {.verdict = deadline_.stopped() ? Verdict::unknown : Verdict::timed_out,
                 .runtimes = result.runtimes,
                 .reason = deadline_.stopped() ? "the search was stopped" : ""};
        break;
      } else if (part.left.empty()) {
        doubt = result;
      } else {
        branch(std::move(part), near);
      }
      if (options_.on_progress) options_.on_progress(total.progress);
    }
    if (!result.witness && doubt) result = *std::move(doubt);
    if (!result.witness) result.arithmetic = total.arithmetic;
    result.progress = total.progress;
    if (result.verdict == Verdict::unsat) result.progress.proved_share = 1;
    result.operations = total.operations;
    result.standing.reset();
    result.proof.reset();
    result.why_no_proof = options_.proof ? "a proof file does not cover choices" : "";
    return result;
  }

 private:
  struct Part {
    std::vector<Region> regions;
    std::vector<std::size_t> left;  ///< The choices that are still to be made.
    double share = 0;
  };

  void multiply_out_if_few(Part& part) const {
    auto regions = static_cast<double>(part.regions.size());
    for (const std::size_t choice : part.left) regions *= static_cast<double>(query_.choices[choice].size());
    if (regions > tuning::choices::most_regions) return;
    for (const std::size_t choice : std::exchange(part.left, {})) {
      const std::vector<Region> before = std::exchange(part.regions, {});
      for (const Alternative& alternative : query_.choices[choice]) add_narrowed(before, alternative, part.regions);
    }
  }

  /// On a choice that the point fails, if there is one. Every alternative gets a part, even one that is empty.
  void branch(Part part, const std::optional<Witness>& near) {
    const auto fails = [&](std::size_t choice) {
      return near && std::ranges::none_of(query_.choices[choice], [&](const Alternative& own) {
               return meets(query_, own, near->inputs, near->outputs);
             });
    };
    auto picked = std::ranges::find_if(part.left, fails);
    if (picked == part.left.end()) picked = part.left.begin();
    const Choice& choice = query_.choices[*picked];
    part.left.erase(picked);
    if (choice.empty()) open_.push_back({.share = part.share});
    for (const Alternative& alternative : choice) {
      open_.push_back({.left = part.left, .share = part.share / static_cast<double>(choice.size())});
      add_narrowed(part.regions, alternative, open_.back().regions);
    }
  }

  const Query& query_;
  const VerifyOptions& options_;
  Deadline deadline_;
  const DecidePart& decide_;
  Query part_;
  std::vector<Part> open_;
};

}  // namespace

VerifyResult branch_on_choices(const Query& query, const VerifyOptions& options, const DecidePart& decide) {
  return Brancher(query, options, decide).run();
}

}  // namespace nir::verifier
