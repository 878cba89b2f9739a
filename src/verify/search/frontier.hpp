#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "src/verify/optimizer/dual/branch.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {

/// The branches that one worker has still to bound. The lowest bound comes first, as that is where counterexamples are,
/// until they fill a part of the memory. From there on the newest comes first, so that memory grows only with depth.
class Frontier {
 public:
  explicit Frontier(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  std::size_t size() const { return heap_.size() + stack_.size(); }
  std::size_t bytes() const { return bytes_; }

  /// Whether it has far fewer branches than at its peak.
  bool is_shrinking() const {
    return stack_.empty() &&
           static_cast<double>(size()) < tuning::tightening::shrinking_frontier * static_cast<double>(peak_size_);
  }

  std::array<std::span<const dual::Branch>, 2> branches() const { return {heap_, stack_}; }
  double lowest_estimate() const;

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
  std::vector<dual::Branch> heap_;
  std::vector<dual::Branch> stack_;
};

}  // namespace nir::verifier
