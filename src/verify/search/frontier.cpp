#include "src/verify/search/frontier.hpp"

#include <algorithm>
#include <utility>

#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {

void Frontier::push(dual::Branch branch) {
  bytes_ += branch.bytes();
  open_.push(std::move(branch), size() < tuning::optimizer::most_best_first_branches && bytes_ <= max_bytes_ / 2);
  peak_size_ = std::max(peak_size_, size());
}

void Frontier::pop(std::size_t count, std::vector<dual::Branch>& batch) {
  batch.clear();
  for (count = std::min(size(), bytes_ > max_bytes_ ? 1 : count); count > 0; --count) {
    bytes_ -= batch.emplace_back(open_.pop()).bytes();
  }
}

std::vector<dual::Branch> Frontier::take_half() {
  Frontier all = std::exchange(*this, Frontier(max_bytes_));
  std::vector<dual::Branch> taken;
  for (const std::span<dual::Branch> branches : all.open_.parts()) {
    for (dual::Branch& branch : branches) {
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
