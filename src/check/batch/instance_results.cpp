#include <array>
#include <ranges>

#include <fmt/format.h>
#include <nir/instances.hpp>
#include <nir/vnnlib.hpp>

#include "src/check/batch/instance_files.hpp"
#include "src/check/batch/journal.hpp"
#include "src/verify/tasks/options.hpp"

namespace nir {
namespace {

using checking::Document;

constexpr std::array all_verdicts{Verdict::sat, Verdict::unsat, Verdict::unknown, Verdict::timed_out};

Document instance_document(const InstanceResult& result) {
  std::vector<std::string> runtimes;
  for (const Runtime runtime : result.runtimes) runtimes.emplace_back(to_string(runtime));
  return {{"model", result.model},           {"query", result.query},
          {"verdict", result.outcome()},     {"seconds", result.seconds},
          {"domains", result.domains},       {"reason", checking::text_or_null(result.reason)},
          {"arithmetic", result.arithmetic}, {"runtimes", runtimes}};
}

InstanceResult instance_result_of(const Document& line) {
  InstanceResult result{.model = line.at("model"),
                        .query = line.at("query"),
                        .reason = checking::text_of(line.at("reason")),
                        .arithmetic = line.at("arithmetic"),
                        .seconds = line.at("seconds"),
                        .domains = line.at("domains")};
  for (const std::string& name : line.value("runtimes", std::vector<std::string>())) {
    result.runtimes.push_back(runtime_named(name).value_or(Runtime::reference));
  }
  if (line.at("verdict") != "error") result.verdict = checking::enumerator(all_verdicts, line.at("verdict"));
  return result;
}

// Whatever can change a verdict belongs here. A file that was made with another text is not resumed.
std::string options_text(const InstanceOptions& options) {
  const std::optional<Arithmetic> arithmetic = options.search.arithmetic;
  std::string text = fmt::format("{} arithmetic", arithmetic ? to_string(*arithmetic) : "declared");
  if (options.search.runtime) text += fmt::format(", runtime {}", to_string(*options.search.runtime));
  if (verifier::requires_float64(options.search)) text += ", witnesses in float64";
  if (options.search.require_float32_query) text += ", witnesses in float32";
  for (const auto& [name, size] : options.shapes.dims) text += fmt::format(", {}={}", name, size);
  for (const auto& [name, extents] : options.shapes.inputs) text += fmt::format(", {}={}", name, to_string(extents));
  return text;
}

std::vector<Stamp> stamps_of_files(const Instance& instance) {
  std::vector<NamedModel> models = parse_model_list(instance.model);
  if (models.empty()) models.push_back({.path = instance.model});
  std::vector<Stamp> stamps{checking::stamp_of(checking::locate(instance, instance.query))};
  for (const NamedModel& model : models) stamps.push_back(checking::stamp_of(checking::locate(instance, model.path)));
  return stamps;
}

// JSON cannot hold every name as it is, so the file has them `printable`.
std::string names_of(const auto& instance) { return printable(instance.model) + '\n' + printable(instance.query); }

}  // namespace

std::string to_json(const InstanceResult& result) { return checking::dump(instance_document(result)); }

InstanceResultsFile::InstanceResultsFile(std::span<const Instance> instances, const InstanceOptions& options,
                                         const std::filesystem::path& path, bool resume)
    // The default differs among the machines of a cluster.
    : memory_(options.search.memory == default_memory() ? 0 : options.search.memory) {
  std::map<std::string, std::filesystem::path> folders;
  for (const Instance& instance : instances) {
    if (folders.emplace(names_of(instance), instance.folder).second) {
      stamps_.emplace(names_of(instance), stamps_of_files(instance));
    }
  }
  const auto identify = [](const Document& line) {
    return std::pair(names_of(Instance{.model = line.at("model"), .query = line.at("query")}), 1UZ);
  };
  const auto take = [&](checking::Journal& journal, const std::string& names, std::span<const Document> lines) {
    InstanceResult result = instance_result_of(lines.front());
    const std::optional<Sources> sources =
        folders.contains(names) ? journal.confirm(lines.front(), stamps_.at(names), folders.at(names)) : std::nullopt;
    if (!sources) return false;
    result.sources = *sources;
    earlier_.emplace(names, std::pair(result, lines.front().at("origin").at("limits").get<std::string>()));
    return true;
  };
  const auto is_failure = [](const Document& line) { return line.value("verdict", "") == "error"; };
  journal_ = std::make_shared<checking::Journal>(path, resume, options_text(options),
                                                 checking::Journal::Reader{identify, take, is_failure});
}

std::string InstanceResultsFile::limits_of(const Instance& instance) const {
  return fmt::format("timeout {}, memory {}", instance.timeout ? fmt::to_string(*instance.timeout) : "none", memory_);
}

std::optional<InstanceResult> InstanceResultsFile::earlier(const Instance& instance) const {
  std::optional<InstanceResult> found;
  const auto [first, last] = earlier_.equal_range(names_of(instance));
  for (const auto& [result, limits] : std::ranges::subrange(first, last) | std::views::values) {
    const bool is_decided = result.verdict == Verdict::sat || result.verdict == Verdict::unsat;
    if (is_decided || limits == limits_of(instance)) found = result;
    if (is_decided) break;
  }
  if (!found) return std::nullopt;
  found->model = instance.model;
  found->query = instance.query;
  return found;
}

void InstanceResultsFile::append(const Instance& instance, const InstanceResult& result) {
  const auto stamps = stamps_.find(names_of(instance));
  if (stamps == stamps_.end()) {
    throw Error(Failure::usage, "usage", fmt::format("\"{}\" is no query of this run", instance.query));
  }
  Document line = instance_document(result);
  line["model"] = printable(instance.model);
  line["query"] = printable(instance.query);
  journal_->append(stamps->first, journal_->line(line, {{"limits", limits_of(instance)}}, result.sources,
                                                 stamps->second, instance.folder));
}

}  // namespace nir
