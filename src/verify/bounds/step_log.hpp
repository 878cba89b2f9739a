#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <nir/bounds.hpp>

namespace nir::verifier {

class Relaxation;

/// Receives each step of a bound propagation, to write it to a proof file. `z` holds the pre-activation bounds.
class StepLog {
 public:
  virtual ~StepLog() = default;

  virtual void before_ibp(std::size_t layer, const Box& z) = 0;
  virtual void before_crown(std::size_t layer, const Box& z) = 0;
  /// CROWN has used so many of the latest cuts. The log may give up a little of what the layer's bounds have gained.
  virtual void bounded(std::size_t layer, std::size_t cuts, Box& z) = 0;
  virtual void relaxed(std::size_t layer, const Relaxation& relaxation) = 0;

  /// Each constraint of each open case has a new linear bound.
  virtual void implied() = 0;
  virtual void combined(std::uint32_t case_index, std::span<const double> weights) = 0;
  virtual void clipped() = 0;
  /// The new cuts, as positions in the old ones followed by the linear bounds of the one open case.
  virtual void cut(std::span<const std::size_t> positions) = 0;
};

}  // namespace nir::verifier
