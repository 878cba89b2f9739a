#pragma once

#include <algorithm>
#include <vector>

#include "src/verify/bounds/step_log.hpp"
#include "src/verify/proof/encoder.hpp"
#include "src/verify/proof/recorder.hpp"

namespace nir::verifier {

/// A little below `bound`, on a number of few bits. `opposite` is the other end of its range.
double loosened(double bound, double opposite);

/// The steps of one subproblem, from when it is made until it is proved or split.
class Transcript final : public StepLog {
 public:
  Transcript(Recorder& recorder, Recorder::Block block, const FusedNetwork& network)
      : recorder_(&recorder), block_(block), network_(&network) {}

  Recorder& recorder() const { return *recorder_; }

  void before_ibp(std::size_t layer, const Box& z) override;
  void before_crown(std::size_t layer, const Box& z) override;
  void bounded(std::size_t layer, std::size_t cuts, Box& z) override;
  void relaxed(std::size_t layer, const Relaxation& relaxation) override;
  void implied() override { pending_.tag(ProofStep::imply); }
  void combined(std::uint32_t case_index, std::span<const double> weights) override;
  void clipped() override { pending_.tag(ProofStep::clip); }
  void cut(std::span<const std::size_t> positions) override;

  /// A place between two steps. Steps that tighten bounds are left out unless a later step needs them.
  using Mark = std::size_t;

  Mark mark();
  void keep_up_to(Mark mark) { needed_ = std::max(needed_, mark); }
  void keep_all() { needed_ = pieces_.size() + (pending_.bytes.empty() ? 0 : 1); }

  /// One that closes a case is always kept.
  void add_lemma(std::span<const Recorder::Chunk> lemma, bool closes);
  /// Ends a run of lemmas about bounds.
  void update() { pending_.tag(ProofStep::update); }

  /// Both end the transcript. `split` returns the block of the lower half, which that of the upper follows.
  void close(Recorder::Block halves = 0);
  Recorder::Block split(const Encoder& step);

 private:
  struct Piece {
    Recorder::Chunk chunk;
    bool closes = false;
  };

  void copy_ranges(std::size_t layer, const Box& z, std::vector<Interval>& to) const;

  Recorder* recorder_;
  Recorder::Block block_;
  const FusedNetwork* network_;
  Encoder pending_;
  std::vector<Piece> pieces_;
  Mark needed_ = 0;
  std::vector<Interval> before_;  // Of the layer that is being bounded.
  std::vector<Interval> after_ibp_;
};

}  // namespace nir::verifier
