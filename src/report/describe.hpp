#pragma once

#include <string_view>
#include <vector>

#include <nir/data.hpp>
#include <nir/diagnostic.hpp>
#include <nir/type.hpp>

#include "src/report/json.hpp"

/// The library's types as every command's JSON has them.
namespace nir::report {

/// Objects of "severity", "code", "node", "op" and "message". A missing node or operator is null.
Json describe(const std::vector<Diagnostic>& diagnostics);

/// "name", "dtype" and "shape". What is no tensor has its whole type as its "dtype".
Json::Object describe(std::string_view name, const Type& type);

/// A tensor's elements, flat and row-major; a sequence's items, each with its type; a map's keys and values; or null.
Json contents(const Data& data);

}  // namespace nir::report
