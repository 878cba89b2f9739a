#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include <nir/instances.hpp>

#include "src/report/text.hpp"

/// What `nir verify --instances` says of a list.
namespace nir::report {

/// A table whose columns are measured beforehand, so that each row can be shown as soon as it is known.
class InstanceTable {
 public:
  InstanceTable(std::span<const Instance> instances, const Style& style);

  std::string heading() const;
  std::string row(const InstanceResult& result) const;

 private:
  Style style_;
  std::size_t model_columns_ = 0;
};

/// A row of a list, with its result unless the run was interrupted first.
struct ListRow {
  Instance instance;
  std::optional<InstanceResult> result;
  bool is_finished = false;  ///< The row that was interrupted has a result, `unknown`, but is not.
};

/// Such as "3 instances in 1.2 s: 1 sat, 2 unsat", and the arithmetic.
std::string totals(std::span<const ListRow> rows);
std::string instances_json(std::span<const ListRow> rows);
std::string instances_csv(std::span<const ListRow> rows);

}  // namespace nir::report
