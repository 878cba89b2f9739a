#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "src/verify/network/rounding.hpp"

namespace nir::verifier {

/// Open parts of a search. The lowest `bound` comes first, as that is where counterexamples are, until there is no room
/// for one. From there on the newest comes first, so that memory grows only with depth.
template <class Part>
class BestFirst {
 public:
  std::size_t size() const { return heap_.size() + stack_.size(); }
  bool is_depth_first() const { return !stack_.empty(); }

  std::array<std::span<Part>, 2> parts() { return {heap_, stack_}; }
  std::array<std::span<const Part>, 2> parts() const { return {heap_, stack_}; }

  double lowest_bound() const {
    double lowest = heap_.empty() ? infinity : heap_.front().bound;
    for (const Part& part : stack_) lowest = std::min<double>(lowest, part.bound);
    return lowest;
  }

  void push(Part part, bool has_room) {
    const bool is_ranked = has_room && !is_depth_first();
    (is_ranked ? heap_ : stack_).push_back(std::move(part));
    if (is_ranked) std::ranges::push_heap(heap_, std::greater(), &Part::bound);
  }

  Part pop() {
    if (!is_depth_first()) std::ranges::pop_heap(heap_, std::greater(), &Part::bound);
    std::vector<Part>& from = is_depth_first() ? stack_ : heap_;
    Part part = std::move(from.back());
    from.pop_back();
    return part;
  }

 private:
  std::vector<Part> heap_;
  std::vector<Part> stack_;
};

}  // namespace nir::verifier
