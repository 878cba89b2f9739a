#include "src/verify/search/task_pool.hpp"

#include <algorithm>
#include <utility>

namespace nir::verifier {
namespace {

constexpr std::size_t max_tasks_given_up = 256;

/// A task keeps a linear bound for each of its constraints, so a region with very many cases makes several tasks.
std::size_t max_constraints_in_task(std::size_t inputs) {
  constexpr std::size_t max_weights = std::size_t{1} << 22;
  return std::clamp<std::size_t>(max_weights / (inputs + 1), max_block_lanes, 1024);
}

}  // namespace

void TaskPool::make_root(Task& task) {
  const Region& region = query_->regions[next_region_];
  Domain& domain = task.domain;
  domain.region = next_region_;
  enclose(region, domain.inputs);
  domain.pre_activations.lower.clear();
  domain.cuts.clear();
  domain.cases.clear();
  const std::size_t limit = max_constraints_in_task(region.box.size());
  for (std::size_t constraints = 0; constraints < limit && next_case_ < region.cases.size(); ++next_case_) {
    domain.cases.push_back(static_cast<std::uint32_t>(next_case_));
    constraints += region.cases[next_case_].size();
  }
  task.stalls = 0;
  task.share = static_cast<double>(domain.cases.size()) / static_cast<double>(region.cases.size()) /
               static_cast<double>(query_->regions.size());
  if (next_case_ == region.cases.size()) {
    ++next_region_;
    next_case_ = 0;
  }
}

void TaskPool::take(Task& task) {
  if (passed_on_.empty()) {
    make_root(task);
  } else {
    task = std::move(passed_on_.back());
    passed_on_.pop_back();
  }
  ++busy_workers_;
}

bool TaskPool::exhausted() const { return given_up_ >= max_tasks_given_up || (given_up_ > 0 && finished()); }

void TaskPool::give_up(std::string_view reason) {
  ++given_up_;
  if (reason_.empty()) reason_ = reason;
}

void TaskPool::give_up_all(std::string_view reason) {
  if (proved()) return;
  give_up(reason);
  given_up_ = std::max(given_up_, max_tasks_given_up);
  next_region_ = query_->regions.size();
}

}  // namespace nir::verifier
