#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

namespace nir::io {

struct CsvRow {
  std::size_t line = 0;             ///< From one.
  std::string text;                 ///< For messages.
  std::vector<std::string> fields;  ///< Without the spaces around them, and without empty ones at the end.
};

struct Csv {
  char separator = ',';
  std::vector<CsvRow> rows;  ///< Those that have a field.
};

/// Takes a byte-order mark, any line ends and gzip. The first row decides whether fields are separated by tabs,
/// semicolons or commas. Throws `Error`.
Csv read_csv(const std::filesystem::path& path);

}  // namespace nir::io
