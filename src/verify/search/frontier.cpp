#include "src/verify/search/frontier.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {

double Frontier::lowest_estimate() const {
  float lowest = heap_.empty() ? std::numeric_limits<float>::infinity() : heap_.front().bound;
  for (const dual::Branch& branch : stack_) lowest = std::min(lowest, branch.bound);
  return lowest;
}

void Frontier::push(dual::Branch branch) {
  bytes_ += branch.bytes();
  if (stack_.empty() && heap_.size() < tuning::optimizer::most_best_first_branches && bytes_ <= max_bytes_ / 2) {
    heap_.push_back(std::move(branch));
    std::ranges::push_heap(heap_, std::greater{}, &dual::Branch::bound);
  } else {
    stack_.push_back(std::move(branch));
  }
  peak_size_ = std::max(peak_size_, size());
}

void Frontier::pop(std::size_t count, std::vector<dual::Branch>& batch) {
  batch.clear();
  for (count = std::min(size(), bytes_ > max_bytes_ ? 1 : count); count > 0; --count) {
    if (stack_.empty()) std::ranges::pop_heap(heap_, std::greater{}, &dual::Branch::bound);
    std::vector<dual::Branch>& from = stack_.empty() ? heap_ : stack_;
    bytes_ -= from.back().bytes();
    batch.push_back(std::move(from.back()));
    from.pop_back();
  }
}

std::vector<dual::Branch> Frontier::take_half() {
  Frontier all = std::exchange(*this, Frontier(max_bytes_));
  std::vector<dual::Branch> taken;
  for (std::vector<dual::Branch>* branches : {&all.heap_, &all.stack_}) {
    for (dual::Branch& branch : *branches) {
      if (taken.size() < size()) {
        taken.push_back(std::move(branch));
      } else {
        push(std::move(branch));
      }
    }
  }
  return taken;
}

}  // namespace nir::verifier
