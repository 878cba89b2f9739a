#include <array>
#include <ranges>

#include <fmt/format.h>
#include <nir/instances.hpp>
#include <nir/vnnlib.hpp>

#include "src/check/batch/instance_files.hpp"
#include "src/check/batch/journal.hpp"

namespace nir {
namespace {

using checking::Document;

constexpr std::array all_verdicts{Verdict::sat, Verdict::unsat, Verdict::unknown, Verdict::timed_out};

Document instance_document(const InstanceResult& result) {
  return {{"model", result.model},          {"query", result.query},
          {"verdict", result.outcome()},    {"seconds", result.seconds},
          {"domains", result.domains},      {"reason", checking::text_or_null(result.reason)},
          {"arithmetic", result.arithmetic}};
}

InstanceResult instance_result_of(const Document& line) {
  InstanceResult result{.model = line.at("model"),
                        .query = line.at("query"),
                        .reason = checking::text_of(line.at("reason")),
                        .arithmetic = line.at("arithmetic"),
                        .seconds = line.at("seconds"),
                        .domains = line.at("domains")};
  if (line.at("verdict") != "error") result.verdict = checking::enumerator(all_verdicts, line.at("verdict"));
  return result;
}

std::string options_text(const InstanceOptions& options) {
  const std::optional<Arithmetic> arithmetic = options.search.arithmetic;
  std::string text = fmt::format("{} arithmetic", arithmetic ? to_string(*arithmetic) : "declared");
  for (const auto& [name, size] : options.shapes.dims) text += fmt::format(", {}={}", name, size);
  for (const auto& [name, extents] : options.shapes.inputs) text += fmt::format(", {}={}", name, to_string(extents));
  return text;
}

std::string stamp_of_files(const Instance& instance) {
  std::vector<NamedModel> models = parse_model_list(instance.model);
  if (models.empty()) models.push_back({.path = instance.model});
  std::string stamp;
  for (const NamedModel& model : models) stamp += checking::stamp_of(checking::locate(instance, model.path)) + "; ";
  return stamp + checking::stamp_of(checking::locate(instance, instance.query));
}

// JSON cannot hold every name as it is, so the file has them `printable`.
std::string names_of(const auto& instance) { return printable(instance.model) + '\n' + printable(instance.query); }

}  // namespace

std::string to_json(const InstanceResult& result) { return checking::dump(instance_document(result)); }

InstanceResultsFile::InstanceResultsFile(std::span<const Instance> instances, const InstanceOptions& options,
                                         const std::filesystem::path& path, bool resume) {
  // Stamped before they are verified, so that a file that changes meanwhile is verified again.
  for (const Instance& instance : instances) stamps_.emplace(names_of(instance), stamp_of_files(instance));
  const auto take = [this](const Document& line) {
    const Document& origin = line.at("origin");
    Entry entry{.result = instance_result_of(line)};
    if (!origin.at("timeout").is_null()) entry.timeout = origin.at("timeout").get<double>();
    const auto stamp = stamps_.find(names_of(entry.result));
    if (stamp != stamps_.end() && origin.at("stamp") == stamp->second) earlier_.emplace(stamp->first, entry);
  };
  journal_ = std::make_shared<checking::Journal>(path, resume, options_text(options), checking::Journal::Reader{take});
}

std::optional<InstanceResult> InstanceResultsFile::earlier(const Instance& instance) const {
  const auto [first, last] = earlier_.equal_range(names_of(instance));
  for (auto [result, timeout] : std::ranges::subrange(first, last) | std::views::values) {
    if (result.verdict != Verdict::sat && result.verdict != Verdict::unsat && timeout != instance.timeout) continue;
    result.model = instance.model;
    result.query = instance.query;
    return result;
  }
  return std::nullopt;
}

void InstanceResultsFile::append(const Instance& instance, const InstanceResult& result) {
  const auto stamp = stamps_.find(names_of(instance));
  if (stamp == stamps_.end()) {
    throw Error(Failure::usage, "usage", fmt::format("\"{}\" is no query of this run", instance.query));
  }
  Document line = instance_document(result);
  line["model"] = printable(instance.model);
  line["query"] = printable(instance.query);
  const Document timeout = instance.timeout ? Document(*instance.timeout) : Document();
  journal_->append(journal_->line(line, {{"stamp", stamp->second}, {"timeout", timeout}}));
}

}  // namespace nir
