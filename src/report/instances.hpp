#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include <nir/verify.hpp>

#include "src/report/json.hpp"
#include "src/report/text.hpp"

/// What `nir verify --instances` says of a list.
namespace nir::report {

struct Instance {
  std::string model;
  std::string query;
  std::optional<double> timeout;

  std::optional<Verdict> verdict;  ///< Nothing after an error.
  std::string reason;              ///< For the error, or for `unknown`.
  std::string arithmetic;          ///< What the verdict covers.
  double seconds = 0;
  std::uint64_t domains = 0;
};

/// A table whose columns are measured beforehand, so that each row can be shown as soon as it is known.
class InstanceTable {
 public:
  InstanceTable(std::span<const Instance> instances, const Style& style);

  std::string heading() const;
  std::string row(const Instance& instance) const;

 private:
  Style style_;
  std::size_t model_columns_ = 0;
};

/// Such as "3 instances in 1.2 s: 1 sat, 2 unsat", and the arithmetic.
std::string totals(std::span<const Instance> instances);
Json describe(std::span<const Instance> instances);
std::string to_csv(std::span<const Instance> instances);

}  // namespace nir::report
