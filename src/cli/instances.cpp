#include "src/cli/instances.hpp"

#include <algorithm>
#include <ranges>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <boost/algorithm/string/trim.hpp>
#include <boost/tokenizer.hpp>
#include <fmt/format.h>
#include <nir/vnnlib.hpp>

#include "src/io/file.hpp"
#include "src/io/stamp.hpp"

namespace nir::cli {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> fields_of(const std::string& line) {
  using Separator = boost::escaped_list_separator<char>;
  std::vector<std::string> fields;
  for (const std::string& field : boost::tokenizer<Separator>(line, Separator("", ",", "\""))) {
    fields.push_back(boost::trim_copy(field));
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

/// Benchmarks are stored gzipped, while their lists give the names that the files have once unpacked.
fs::path locate(const fs::path& folder, const std::string& name) {
  std::error_code unreadable;
  const fs::path packed = folder / (name + ".gz");
  return !fs::exists(folder / name, unreadable) && fs::exists(packed, unreadable) ? packed : folder / name;
}

[[noreturn]] void fail_expecting(const fs::path& list, std::ptrdiff_t line, std::string_view wanted,
                                 std::string_view found) {
  throw Error(Failure::unreadable, "bad-instances",
              fmt::format("{}:{}: expected {}, but found: {}", list.string(), line, wanted, found.substr(0, 100)));
}

}  // namespace

std::vector<report::Instance> read_instances(const fs::path& list) {
  const io::Bytes bytes = io::read_file(list);
  std::string_view text = bytes.text();
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<report::Instance> instances;
  bool may_be_header = true;
  for (const auto& [index, line] : text | std::views::split('\n') | std::views::enumerate) {
    const std::vector<std::string> fields = fields_of(std::string(std::from_range, line));
    if (fields.empty()) continue;
    const std::optional<Number> timeout = fields.size() > 2 ? Number::parse(fields[2]) : std::nullopt;
    const bool has_words = fields.size() > 2 && !fields[2].empty() && !timeout;
    if (std::exchange(may_be_header, false) && has_words && !fields[1].contains('.')) continue;
    if (fields.size() < 2 || fields[0].empty() || fields[1].empty() || std::string_view(line).contains('\0')) {
      fail_expecting(list, index + 1, "model,query,seconds in UTF-8, with commas", std::string_view(line));
    }
    if (has_words || (timeout && timeout->sign() < 0)) {
      fail_expecting(list, index + 1, "seconds in the third column", fields[2]);
    }
    instances.push_back({.model = fields[0], .query = fields[1], .timeout = timeout.transform(&Number::rounded_up)});
  }
  if (instances.empty()) throw Error(Failure::unreadable, "bad-instances", list.string() + " lists no instance");
  return instances;
}

std::string stamp_of(const report::Instance& instance, const fs::path& folder) {
  std::vector<NamedModel> models = parse_model_list(instance.model);
  if (models.empty()) models.push_back({.path = instance.model});
  std::string stamp;
  for (const NamedModel& model : models) stamp += io::stamp_of(locate(folder, model.path)) + "; ";
  return stamp + io::stamp_of(locate(folder, instance.query));
}

void run_instance(report::Instance& instance, const fs::path& folder, const ShapeOptions& shapes,
                  SearchSettings settings) {
  const Stopwatch stopwatch;
  settings.timeout = instance.timeout;
  try {
    Query query = read_query(locate(folder, instance.query));
    std::vector<std::string> paths = model_paths(query, instance.model);
    for (std::string& path : paths) path = locate(folder, path);
    const VerifyResult result = search(pose(shapes.load_as_functions(paths), std::move(query)), settings, stopwatch);
    instance.verdict = result.verdict;
    instance.domains = result.progress.domains;
    instance.reason = result.reason;
    instance.arithmetic = to_string(result.arithmetic);
  } catch (const Error& error) {
    instance.reason = to_string(error.diagnostics().front());
  }
  instance.seconds = stopwatch.elapsed().count();
}

}  // namespace nir::cli
