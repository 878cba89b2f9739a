#include "src/cli/instance_list.hpp"

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <set>
#include <string_view>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <nir/file.hpp>
#include <nir/zoo.hpp>

#include "src/cli/console.hpp"
#include "src/cli/instance_results.hpp"
#include "src/cli/instances.hpp"

namespace nir::cli {
namespace {

namespace fs = std::filesystem;

void check_output_path(std::string_view option, const std::string& path, const std::string& list) {
  if (list.empty()) reject_usage(fmt::format("{} needs --instances FILE", option));
  std::error_code missing;
  if (fs::equivalent(path, list, missing)) reject_usage("the results would replace the list " + list);
  if (has_model_name(path) || fs::path(path).filename().string().contains(".vnnlib")) {
    reject_usage(fmt::format("\"{}\" is a model's or a query's name, and no place for results", path));
  }
  if (!fs::is_directory(fs::absolute(path).parent_path(), missing) || fs::is_directory(path, missing)) {
    reject_usage(fmt::format("{} must name a file in a folder that exists, not \"{}\"", option, path));
  }
}

std::string options_text(const ShapeChoices& shapes, const SearchSettings& settings) {
  std::string text = (settings.arithmetic.empty() ? "declared" : settings.arithmetic) + " arithmetic";
  for (const auto& [name, size] : shapes.dims) text += fmt::format(", {}={}", name, size);
  for (const auto& [name, extents] : shapes.inputs) text += fmt::format(", {}={}", name, to_string(extents));
  return text;
}

std::string pending_rows(std::vector<report::Instance> instances, const fs::path& folder,
                         const InstanceResults& results) {
  std::string rows;
  for (const auto& [index, instance] : std::views::enumerate(instances)) {
    if (!results.recall(instance, stamp_of(instance, folder))) rows += std::to_string(index + 1) + '\0';
  }
  return rows;
}

}  // namespace

bool meets_expectation(Verdict verdict, std::string_view expected) {
  if (expected.empty() || expected == to_string(verdict)) return true;
  tell(Severity::error, fmt::format("expected {}, but the verdict is {}", expected, to_string(verdict)));
  return false;
}

std::vector<Option> InstanceList::after(std::vector<Option> options) {
  options.append_range(std::vector<Option>{
      {"--instances FILE", &list_path_, "Verify each row of a list of model,query,timeout"},
      {"--csv FILE", &csv_path_, "Write the results of --instances to this file"},
      {"--results FILE", &results_path_, "Stream them to this JSON Lines file"},
      {"--resume", &resume_, "Go on from what that file already has"},
      {"--pending FILE", &pending_path_, "Verify nothing; list the rows that --results lacks, for xargs -0"},
      {"--give-up CAUSE", &lost_through_, "Verify nothing; record those rows as errors"},
      {.synopsis = "--row N", .target = &row_, .help = "Verify only the list's Nth instance", .minimum = 1},
  });
  return options;
}

void InstanceList::check_usage() const {
  if ((resume_ || !pending_path_.empty()) && results_path_.empty()) {
    reject_usage(fmt::format("{} needs --results FILE", resume_ ? "--resume" : "--pending"));
  }
  if (!lost_through_.empty() && results_path_.empty()) reject_usage("--give-up needs --results FILE");
  if (row_ && (!is_given() || !pending_path_.empty())) reject_usage("--row needs --instances FILE, and no --pending");
  std::set<fs::path> seen;
  for (const auto& [option, path] :
       {std::pair("--csv", csv_path_), std::pair("--results", results_path_), std::pair("--pending", pending_path_)}) {
    if (path.empty()) continue;
    check_output_path(option, path, list_path_);
    if (!seen.insert(fs::absolute(path).lexically_normal()).second) {
      reject_usage(fmt::format("two reports cannot both go to \"{}\"", path));
    }
  }
}

std::vector<report::Instance> InstanceList::chosen_rows(const SearchSettings& settings) const {
  std::vector<report::Instance> instances = read_instances(list_path_);
  for (report::Instance& instance : instances) {
    if (settings.timeout) instance.timeout = std::min(*settings.timeout, instance.timeout.value_or(*settings.timeout));
  }
  if (!row_) return instances;
  if (*row_ > std::ssize(instances)) {
    reject_usage(fmt::format("--row {} is past the end of the list, which has {}", *row_, instances.size()));
  }
  return {instances[*row_ - 1]};
}

Exit InstanceList::run(const ShapeOptions& shapes, SearchSettings settings, bool json,
                       std::string_view expected) const {
  std::vector<report::Instance> instances = chosen_rows(settings);
  const fs::path folder = fs::path(list_path_).parent_path();
  std::optional<InstanceResults> results;
  if (!results_path_.empty()) results.emplace(results_path_, resume_, options_text(shapes.choices(), settings));
  if (!pending_path_.empty()) {
    io::write_file(pending_path_, pending_rows(instances, folder, *results));
    return Exit::done;
  }

  const report::InstanceTable table(instances, stdout_style());
  const Watchdog watchdog;
  settings.stop = watchdog.stop();
  Exit status = Exit::done;
  if (!json) print(table.heading());
  std::size_t done = 0;
  while (done < instances.size() && !Watchdog::interrupted()) {
    report::Instance& instance = instances[done++];
    // Stamped before it is verified, so that a file that changes meanwhile is verified again.
    if (const std::string stamp = stamp_of(instance, folder); !results || !results->recall(instance, stamp)) {
      instance.reason = lost_through_;
      if (lost_through_.empty()) run_instance(instance, folder, shapes, settings);
      if (results && !Watchdog::interrupted()) results->append(instance, stamp);
    }
    if (!json) print(table.row(instance));
    if (!instance.verdict) {
      status = Exit::refused;
      tell(Severity::error, instance.reason);
    } else if (!meets_expectation(*instance.verdict, expected)) {
      status = std::max(status, Exit::failed);
    }
  }
  if (done < instances.size()) {
    tell(Severity::warning, fmt::format("interrupted after {} of {} instances", done, instances.size()));
    if (!expected.empty()) status = std::max(status, Exit::failed);
    instances.resize(done);
  }
  print(json ? to_string(report::describe(instances)) + '\n' : '\n' + report::totals(instances));
  if (!csv_path_.empty()) io::write_file(csv_path_, report::to_csv(instances));
  return status;
}

}  // namespace nir::cli
