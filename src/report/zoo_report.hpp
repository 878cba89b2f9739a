#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <nir/check.hpp>
#include <nir/gate.hpp>

#include "src/report/text.hpp"

/// What `nir check` says of a zoo.
namespace nir::report {

struct Zoo {
  std::vector<CheckResult> models;
  Gate gate;
  /// The files that an interrupted run did not get through.
  std::vector<std::string> unfinished;

  std::int64_t count(Status status) const;
};

/// An operator, or another cause, that stands in the way of some models.
struct Blocker {
  std::string op;
  std::int64_t models = 0;
  std::int64_t alone = 0;  ///< How many of them nothing else blocks.
};

/// Of `&CheckResult::blocks_running` or `&CheckResult::blocks_verifying`, the one that blocks the most first.
std::vector<Blocker> rank_blockers(const Zoo& zoo, std::vector<std::string> CheckResult::* blocks);

/// Such as "17" or "17, com.microsoft 1".
std::string opsets_text(const CheckResult& model);

/// Such as "Unfinished: the run was interrupted with 3 files left to check." Empty if it was not.
std::string unfinished_text(const Zoo& zoo);

/// The findings model by model, and then the totals. In a large zoo, a model without findings is only counted.
std::string summary(const Zoo& zoo, const Style& style);
/// Such as "[#####     ] 512/1024, 3 not ok".
std::string progress_bar(std::int64_t done, std::int64_t total, std::int64_t faulty, const Style& style);

std::string zoo_json(const Zoo& zoo);
std::string zoo_csv(const Zoo& zoo);
std::string zoo_junit(const Zoo& zoo);
/// One self-contained HTML file.
std::string zoo_page(const Zoo& zoo);

}  // namespace nir::report
