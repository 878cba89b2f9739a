#include "src/report/robustness.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <ranges>
#include <span>

#include <fmt/format.h>

#include "src/report/digits.hpp"
#include "src/report/verdict.hpp"

namespace nir::report {
namespace {

// What keeps the text short. `--json` has everything.
constexpr std::size_t shown_points = 20;

struct Counts {
  std::int64_t all = 0;
  std::int64_t clean = 0;
  std::int64_t not_run = 0;
  std::int64_t proved = 0;
  std::int64_t refuted = 0;
  std::int64_t unfinished = 0;

  explicit Counts(std::span<const PointRobustness> points)
      : all(std::ssize(points)),
        clean(std::ranges::count(points, true, &PointRobustness::correct)),
        not_run(std::ranges::count(points, std::optional<std::size_t>(), &PointRobustness::predicted)),
        proved(std::ranges::count(points, Verdict::unsat, &PointRobustness::verdict)),
        refuted(std::ranges::count(points, Verdict::sat, &PointRobustness::verdict)),
        unfinished(std::ranges::count(points, false, &PointRobustness::finished)) {}

  std::int64_t undecided() const { return all - proved - refuted; }
  double share(std::int64_t count) const { return static_cast<double>(count) / static_cast<double>(all); }
};

std::string accuracy_table(const PointReport& report, const Style& style) {
  const Counts counts(report.points);
  const auto row = [&](const char* name, std::int64_t count, Tone tone, std::string meaning) {
    return Row{{name, tone},
               right(fmt::format("{} of {}", grouped(count), grouped(counts.all))),
               right(fmt::format("{:.1f}%", 100 * counts.share(count))),
               {std::move(meaning), Tone::faint}};
  };
  const std::string within = fmt::format("within {:.6g}", report.radius.value_or(0));
  std::vector rows{
      row("clean", counts.clean, Tone::strong,
          counts.not_run == 0 ? "the point itself gets its label" : "at least: the point itself gets its label"),
      row("proved", counts.proved, Tone::good, "so does every input " + within),
      row("refuted", counts.refuted, Tone::bad, "the point, or an input " + within + ", does not"),
  };
  if (counts.undecided() > 0) {
    rows.push_back(
        row("undecided", counts.undecided(), Tone::warning,
            fmt::format("so the robust accuracy is from {:.1f}% to {:.1f}%", 100 * counts.share(counts.proved),
                        100 * counts.share(counts.all - counts.refuted))));
  }
  return table(rows, style);
}

std::string remark(const PointRobustness& point) {
  if (!point.predicted) return "not run";
  if (!point.correct && point.witness) {
    return point.predicted == point.label ? "tied with another class" : fmt::format("taken for {}", *point.predicted);
  }
  if (point.verdict == Verdict::unsat) return "looked no further";
  return point.finished ? point.reason : "unfinished";
}

double proved_radius(const PointRobustness& point) {
  const double radius = point.proved_radius.value_or(0);
  // A limit such as 0.05 is proved as it was written, and lies just above the double that stands for it.
  return point.verdict == Verdict::unsat && radius > 0 ? std::nextafter(radius, HUGE_VAL) : radius;
}

/// How many whole codes a distance is. A scale in float32 may be a little more than the fraction that it stands for.
std::optional<std::int64_t> codes_in(std::optional<double> distance, const PointRobustness& point) {
  if (!distance || !point.step) return {};
  return static_cast<std::int64_t>(std::min(*distance / *point.step * (1 + 0x1p-22), 0x1p53));
}

std::optional<double> refuted_radius(const PointRobustness& point) {
  return point.witness ? std::optional(point.refuted_radius) : std::nullopt;
}

std::string distance_text(std::optional<double> distance, std::string digits, const PointRobustness& point) {
  if (!distance) return "-";
  const std::optional<std::int64_t> codes = codes_in(distance, point);
  if (!codes) return digits;
  return point.step == 1 ? std::to_string(*codes) : fmt::format("{} ({})", digits, counted(*codes, "code"));
}

std::string median_line(std::span<const PointRobustness> points) {
  const auto at_most = [](const PointRobustness& point) { return refuted_radius(point).value_or(HUGE_VAL); };
  const double least = median({std::from_range, points | std::views::transform(proved_radius)});
  const double most = median({std::from_range, points | std::views::transform(at_most)});
  const auto line = [](std::string_view distance) {
    return fmt::format("The median distance to a misclassified input is {}.\n", distance);
  };
  if (std::isinf(most)) return least > 0 ? line("at least " + digits_below(least, 4)) : "";
  return line(most == 0 ? "0" : fmt::format("from {} to {}", digits_below(least, 4), digits_above(most, 4)));
}

std::string radius_table(const PointReport& report, const Style& style) {
  std::vector<Row> rows{{right("point", Tone::strong),
                         right("label", Tone::strong),
                         right("proved within", Tone::strong),
                         right("misclassified at", Tone::strong),
                         {}}};
  for (const auto& [index, point] : report.points | std::views::take(shown_points) | std::views::enumerate) {
    rows.push_back({right(std::to_string(index)),
                    right(point.predicted ? std::to_string(point.label) : "-"),
                    right(distance_text(point.proved_radius, digits_below(proved_radius(point), 4), point)),
                    right(distance_text(refuted_radius(point), digits_above(point.refuted_radius, 4), point)),
                    {remark(point), Tone::faint}});
  }
  std::string text = table(rows, style);
  if (report.points.size() > shown_points) {
    text += fmt::format("and {} more, which --json lists\n", grouped(std::ssize(report.points) - std::ssize(rows) + 1));
  }
  return report.points.size() == 1 ? text : text + median_line(report.points);
}

Json describe_point(const PointRobustness& point) {
  return Json::Object{{"label", point.predicted ? Json(point.label) : Json()},
                      {"predicted", point.predicted},
                      {"correct", point.correct},
                      {"verdict", to_string(point.verdict)},
                      {"finished", point.finished},
                      {"proved_radius", point.proved_radius},
                      {"refuted_radius", refuted_radius(point)},
                      {"proved_codes", codes_in(point.proved_radius, point)},
                      {"refuted_codes", codes_in(refuted_radius(point), point)},
                      {"reason", text_or_null(point.reason)},
                      {"witness", point.witness ? Json(Json::Object{{"inputs", point.witness->inputs},
                                                                    {"outputs", point.witness->outputs}})
                                                : Json()}};
}

}  // namespace

Verdict PointReport::verdict() const {
  for (const Verdict worst : {Verdict::sat, Verdict::timed_out, Verdict::unknown}) {
    if (std::ranges::contains(points, worst, &PointRobustness::verdict)) return worst;
  }
  return Verdict::unsat;
}

std::string summary(const PointReport& report, const Style& style) {
  const Counts counts(report.points);
  std::string text = report.largest_radius ? radius_table(report, style) : accuracy_table(report, style);
  if (counts.unfinished > 0) {
    const std::string not_run = counts.not_run > 0 ? fmt::format(", {} not even run", grouped(counts.not_run)) : "";
    text += style.paint(Tone::warning, fmt::format("Stopped with {} unfinished{}; what is shown holds.",
                                                   counted(counts.unfinished, "point"), not_run)) +
            '\n';
  }
  const std::string footer = fmt::format("Proofs cover {} arithmetic{} ({})", report.arithmetic,
                                         coverage(report.runtimes, report.arithmetic), duration(report.seconds));
  return text + style.paint(Tone::faint, footer) + '\n';
}

Json describe(const PointReport& report) {
  const Counts counts(report.points);
  Json::Object document{{"version", 1},
                        {"arithmetic", report.arithmetic},
                        {"runtimes", describe(report.runtimes)},
                        {"radius", report.radius},
                        {"seconds", report.seconds},
                        {"finished", counts.unfinished == 0},
                        {"clean", counts.share(counts.clean)}};
  if (!report.largest_radius) {
    document.append_range(Json::Object{{"proved", counts.share(counts.proved)},
                                       {"refuted", counts.share(counts.refuted)},
                                       {"undecided", counts.share(counts.undecided())},
                                       {"verdict", to_string(report.verdict())}});
  }
  document.emplace_back("points", Json::array_of(report.points, describe_point));
  return document;
}

}  // namespace nir::report
