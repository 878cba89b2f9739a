#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <ranges>
#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/report/zoo_report.hpp"

namespace nir::report {
namespace {

constexpr std::size_t most_listed_in_full = 30;
constexpr std::size_t most_blockers = 5;

Tone status_tone(Status status) {
  if (status == Status::ok) return Tone::good;
  return status == Status::unsupported ? Tone::warning : Tone::bad;
}

std::string entry(const CheckResult& model, const Gate& gate, const Style& style) {
  const std::string replayed =
      model.replayed > 0 ? fmt::format("  (reproduces {})", counted(model.replayed, "test data set")) : "";
  std::string text =
      fmt::format("{} {}{}\n", style.paint(status_tone(model.status), fmt::format("{:<11}", to_string(model.status))),
                  style.paint(Tone::strong, model.path), style.paint(Tone::faint, replayed));
  const std::vector<bool> are_new =
      gate.baseline ? gate.baseline->are_new(model) : std::vector(model.diagnostics.size(), false);
  for (std::size_t position = 0; position < are_new.size(); ++position) {
    const Diagnostic& diagnostic = model.diagnostics[position];
    const bool is_marked = are_new[position] && diagnostic.severity != Severity::note;
    text +=
        fmt::format("  {}{}", is_marked ? style.paint(Tone::strong, "new ") : "", diagnostic_line(diagnostic, style));
  }
  return text;
}

std::string totals(const Zoo& zoo, const Style& style) {
  std::vector<std::string> statuses;
  for (const Status status : all_statuses) {
    if (zoo.count(status) == 0) continue;
    statuses.push_back(
        style.paint(status_tone(status), fmt::format("{} {}", grouped(zoo.count(status)), to_string(status))));
  }
  const std::int64_t warned = std::ranges::count_if(zoo.models, [](const CheckResult& model) {
    return model.status == Status::ok && model.count(Severity::warning) > 0;
  });
  std::string text =
      fmt::format("{}: {}; {} can be verified\n", counted(std::ssize(zoo.models), "model"), fmt::join(statuses, ", "),
                  grouped(std::ranges::count(zoo.models, true, &CheckResult::verifiable)));
  if (warned == 0) return text;
  return text + fmt::format("Warnings on {} of those that are ok{}\n", grouped(warned),
                            zoo.gate.strict ? ", which --strict fails" : "");
}

// Only where the statuses do not already say who fails.
std::string outcome(const Zoo& zoo, const Style& style) {
  if (!zoo.gate.baseline && !zoo.gate.allow_unsupported) return {};
  const Gate plain{.strict = zoo.gate.strict};
  const Gate without_baseline{.strict = zoo.gate.strict, .allow_unsupported = zoo.gate.allow_unsupported};
  std::int64_t allowed = 0;
  std::int64_t known = 0;
  std::string failures;
  for (const CheckResult& model : zoo.models) {
    if (zoo.gate.fails(model)) {
      failures += fmt::format("{} {}\n", style.paint(Tone::bad, "Fails:"), printable(model.path));
    } else if (without_baseline.fails(model)) {
      ++known;
    } else if (plain.fails(model)) {
      ++allowed;
    }
  }
  std::string text;
  if (allowed > 0) text += fmt::format("Let pass as unsupported: {}\n", counted(allowed, "model"));
  if (known > 0) text += fmt::format("Let pass by the baseline: {}\n", counted(known, "model"));
  return text + (failures.empty() ? style.paint(Tone::good, "No model fails") + '\n' : failures);
}

std::string blockers_line(std::string_view what, const std::vector<Blocker>& blockers) {
  if (blockers.empty()) return {};
  std::vector<std::string> phrases;
  for (const Blocker& blocker : blockers | std::views::take(most_blockers)) {
    phrases.push_back(fmt::format("{} ({})", printable(blocker.op), grouped(blocker.models)));
  }
  if (blockers.size() > most_blockers) phrases.push_back(fmt::format("and {} more", blockers.size() - most_blockers));
  return fmt::format("Kept from {} by: {}\n", what, fmt::join(phrases, ", "));
}

}  // namespace

std::int64_t Zoo::count(Status status) const { return std::ranges::count(models, status, &CheckResult::status); }

std::vector<Blocker> rank_blockers(const Zoo& zoo, std::vector<std::string> CheckResult::* blocks) {
  std::map<std::string_view, Blocker> by_name;
  for (const CheckResult& model : zoo.models) {
    for (const std::string& op : model.*blocks) {
      Blocker& blocker = by_name.try_emplace(op, op).first->second;
      ++blocker.models;
      if ((model.*blocks).size() == 1) ++blocker.alone;
    }
  }
  std::vector<Blocker> ranked(std::from_range, std::views::values(by_name));
  std::ranges::stable_sort(ranked, std::greater(), &Blocker::models);
  return ranked;
}

std::string opsets_text(const CheckResult& model) {
  std::vector<std::string> opsets;
  for (const auto& [domain, version] : model.opsets) {
    opsets.push_back(fmt::format("{}{}{}", domain, domain.empty() ? "" : " ", version));
  }
  return fmt::to_string(fmt::join(opsets, ", "));
}

std::string unfinished_text(const Zoo& zoo) {
  if (zoo.unfinished.empty()) return {};
  return fmt::format("Unfinished: the run was interrupted with {} left to check.",
                     counted(std::ssize(zoo.unfinished), "file"));
}

std::string summary(const Zoo& zoo, const Style& style) {
  std::string unfinished = zoo.unfinished.empty() ? "" : style.paint(Tone::bad, unfinished_text(zoo)) + '\n';
  if (zoo.models.empty()) return unfinished;
  std::string text;
  for (const CheckResult& model : zoo.models) {
    const bool stands_out = model.status != Status::ok || model.count(Severity::warning) > 0;
    if (stands_out || zoo.models.size() <= most_listed_in_full) text += entry(model, zoo.gate, style);
  }
  if (!text.empty()) text += '\n';
  return text + totals(zoo, style) + blockers_line("running", rank_blockers(zoo, &CheckResult::blocks_running)) +
         blockers_line("being verified", rank_blockers(zoo, &CheckResult::blocks_verifying)) + outcome(zoo, style) +
         unfinished;
}

std::string progress_bar(std::int64_t done, std::int64_t total, std::int64_t faulty, const Style& style) {
  const auto width = static_cast<std::int64_t>(style.columns / 4);
  return fmt::format("[{:<{}}] {}/{}{}", std::string(width * done / total, '#'), width, done, total,
                     faulty > 0 ? ", " + style.paint(Tone::bad, fmt::format("{} not ok", faulty)) : "");
}

}  // namespace nir::report
