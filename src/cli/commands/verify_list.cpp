#include "src/cli/commands/verify_list.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "src/cli/console.hpp"
#include "src/report/verdict.hpp"

namespace nir::cli {
namespace {

// With no `Watchdog`, whose thread would keep the workers from being forked.
InstanceOptions interruptible_options(const ShapeChoices& shapes, const SearchOptions& search) {
  InstanceOptions options{.shapes = shapes, .search = search.for_library({})};
  options.search.stop = interruption();
  options.search.on_progress = [](const Progress& progress) {
    show_progress(report::progress_line(progress, stderr_style()));
  };
  options.on_warning = [](const Diagnostic& warning) {
    clear_progress();
    tell({warning});
  };
  return options;
}

std::string pending_rows(const std::vector<Instance>& instances, const InstanceResultsFile& file) {
  std::string rows;
  for (const auto& [index, instance] : std::views::enumerate(instances)) {
    if (!file.earlier(instance)) rows += std::to_string(index + 1) + '\0';
  }
  return rows;
}

}  // namespace

std::vector<Option> VerifyList::after(std::vector<Option> options) {
  options.append_range(results_.after({
      {"--instances FILE", &list_path_, "Verify each row of a list of model,query,timeout"},
      {.synopsis = "--row N", .target = &row_, .help = "Verify only the list's Nth instance", .minimum = 1},
      {"--csv FILE", &csv_, "Write a table, with a row for each instance"},
  }));
  return options;
}

void VerifyList::check_usage(bool json) const {
  results_.check_usage(json);
  if (!is_given() && (row_ || csv_.is_given() || results_.file.is_given())) {
    reject_usage("--row, --csv and --results need --instances FILE");
  }
  if (row_ && results_.list_pending) reject_usage("--pending cannot go with --row");
}

std::vector<Instance> VerifyList::chosen_rows(std::optional<double> timeout) const {
  std::vector<Instance> instances = read_instances(list_path_);
  for (Instance& instance : instances) {
    if (timeout) instance.timeout = std::min(*timeout, instance.timeout.value_or(*timeout));
  }
  if (!row_) return instances;
  if (*row_ > std::ssize(instances)) {
    reject_usage(fmt::format("--row {} is past the end of the list, which has {}", *row_, instances.size()));
  }
  return {instances[*row_ - 1]};
}

report::ListRow VerifyList::row_for(const Instance& instance, const InstanceOptions& options,
                                    std::optional<InstanceResultsFile>& file) const {
  if (std::optional<InstanceResult> earlier = file ? file->earlier(instance) : std::nullopt) {
    return {.instance = instance, .result = std::move(earlier), .is_finished = true};
  }
  if (results_.report_only || was_interrupted()) return {.instance = instance};
  InstanceResult result{.model = instance.model, .query = instance.query, .reason = results_.give_up_cause};
  if (results_.give_up_cause.empty()) result = verify_instance(instance, options);
  clear_progress();
  const bool is_finished = !was_interrupted() || result.verdict == Verdict::sat || result.verdict == Verdict::unsat;
  if (file && is_finished) file->append(instance, result);
  return {.instance = instance, .result = std::move(result), .is_finished = is_finished};
}

Exit VerifyList::run(const ShapeChoices& shapes, const SearchOptions& search, bool json,
                     std::string_view expected) const {
  const std::vector<Instance> instances = chosen_rows(search.timeout);
  const InstanceOptions options = interruptible_options(shapes, search);
  std::optional<InstanceResultsFile> file;
  if (results_.file.is_given()) file.emplace(instances, options, results_.file.path, results_.resume);
  if (results_.list_pending) {
    print(pending_rows(instances, *file));
    return Exit::done;
  }

  const report::InstanceTable table(instances, stdout_style());
  if (!json) print(table.heading());
  Exit status = Exit::done;
  std::vector<report::ListRow> rows;
  catch_interrupts();
  for (const Instance& instance : instances) {
    if (!rows.emplace_back(row_for(instance, options, file)).is_finished) continue;
    const InstanceResult& result = *rows.back().result;
    if (!json) print(table.row(result));
    if (!result.verdict) {
      status = Exit::refused;
      tell(Severity::error, result.reason);
    } else if (!meets_expectation(*result.verdict, expected)) {
      status = std::max(status, Exit::failed);
    }
  }
  deliver(json ? report::instances_json(rows) : '\n' + report::totals(rows),
          {{csv_, [&] { return report::instances_csv(rows); }}});
  return std::ranges::all_of(rows, &report::ListRow::is_finished) ? status : end_unfinished();
}

}  // namespace nir::cli
