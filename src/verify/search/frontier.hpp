#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "src/verify/optimizer/dual/branch.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/search/best_first.hpp"

namespace nir::verifier {

/// The branches that one worker has still to bound, best first until they fill half of its memory.
class Frontier {
 public:
  explicit Frontier(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  std::size_t size() const { return open_.size(); }
  std::size_t bytes() const { return bytes_; }

  /// Whether it has far fewer branches than at its peak.
  bool is_shrinking() const {
    return !open_.is_depth_first() &&
           static_cast<double>(size()) < tuning::tightening::shrinking_frontier * static_cast<double>(peak_size_);
  }

  std::array<std::span<const dual::Branch>, 2> branches() const { return open_.parts(); }
  double lowest_estimate() const { return open_.lowest_bound(); }

  void push(dual::Branch branch);

  /// Replaces `batch` by up to `count` branches, or by one if memory is short.
  void pop(std::size_t count, std::vector<dual::Branch>& batch);

  /// Removes every second branch.
  std::vector<dual::Branch> take_half();

  void clear() { *this = Frontier(max_bytes_); }

 private:
  std::size_t max_bytes_;
  std::size_t bytes_ = 0;
  std::size_t peak_size_ = 0;
  BestFirst<dual::Branch> open_;
};

}  // namespace nir::verifier
