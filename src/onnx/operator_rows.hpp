#pragma once

#include <map>
#include <ranges>
#include <string_view>
#include <vector>

#include "nir/rules/definition.hpp"

namespace nir::onnx {

// The rows of a table that list this operator among their `operators`, in the table's order.
template <const auto& Table>
const auto& rows_for(std::string_view op_type) {
  using Rows = std::vector<std::ranges::range_value_t<decltype(Table)>>;
  static const Rows none;
  static const auto index = [] {
    std::map<std::string_view, Rows> rows;
    for (const auto& row : Table) {
      for (const std::string_view name : words(row.operators)) rows[name].push_back(row);
    }
    return rows;
  }();
  const auto found = index.find(op_type);
  return found == index.end() ? none : found->second;
}

}  // namespace nir::onnx
