#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <nir/check.hpp>

#include "src/check/comparison.hpp"

/// All that the checker reads or writes as JSON, so that nlohmann/json is compiled once.
namespace nir::checking {

/// From the "rtol" and "atol" of a data.json. Throws `Error`.
Tolerance parse_tolerance(std::string_view json);

/// What a result was made from, and so when it still holds.
struct Origin {
  std::string file;
  std::string stamp;       ///< Changes when the file does.
  std::size_t models = 1;  ///< How many results the file has.
  std::string options;
  std::string limits;
};

/// A line of a results file.
struct Record {
  CheckResult result;
  Origin origin;
};

/// How every line begins.
inline constexpr std::string_view record_start = R"({"version":1,"path":)";

std::string record_line(const CheckResult& result, const Origin& origin);
/// Nothing if it is no such line.
std::optional<Record> parse_record(std::string_view line);

}  // namespace nir::checking
