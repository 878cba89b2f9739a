#include <algorithm>
#include <ranges>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <nir/instances.hpp>

#include "src/io/csv.hpp"

namespace nir {
namespace {

namespace fs = std::filesystem;

bool names_files(const std::vector<std::string>& fields, const fs::path& folder) {
  return std::ranges::any_of(fields | std::views::take(2), [&](const std::string& field) {
    std::error_code missing;
    return field.contains('.') || fs::is_regular_file(folder / field, missing);
  });
}

[[noreturn]] void fail_expecting(const fs::path& list, std::size_t line, std::string_view wanted,
                                 std::string_view found) {
  throw Error(Failure::unreadable, "bad-instances",
              fmt::format("{}:{}: expected {}, but found: {}", list.string(), line, wanted, found.substr(0, 100)));
}

}  // namespace

std::vector<Instance> read_instances(const fs::path& list) {
  const io::Csv csv = io::read_csv(list);
  std::vector<Instance> instances;
  bool may_be_header = true;
  for (const auto& [number, line, fields] : csv.rows) {
    const std::optional<Number> timeout = fields.size() > 2 ? Number::parse(fields[2]) : std::nullopt;
    if (std::exchange(may_be_header, false) && !timeout && !names_files(fields, list.parent_path())) continue;
    if (fields.size() < 2 || fields[0].empty() || fields[1].empty() || line.contains('\0')) {
      fail_expecting(list, number, "model,query,seconds in UTF-8", line);
    }
    if (timeout ? timeout->sign() < 0 : fields.size() > 2 && !fields[2].empty()) {
      fail_expecting(list, number, "seconds in the third column", fields[2]);
    }
    instances.push_back({.model = fields[0],
                         .query = fields[1],
                         .timeout = timeout.transform(&Number::rounded_up),
                         .folder = list.parent_path()});
  }
  if (instances.empty()) throw Error(Failure::unreadable, "bad-instances", list.string() + " lists no instance");
  return instances;
}

}  // namespace nir
