#include "src/report/changes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <ranges>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/report/describe.hpp"

namespace nir::report {
namespace {

// `--json` has everything.
constexpr std::size_t longest_change_text = 80;
// GitHub takes 65,536 characters in a comment.
constexpr std::size_t longest_comment = 60'000;

std::string briefly(std::string_view text) { return shortened(printable(text), longest_change_text); }

std::string detail_line(const Change& change, const Change::Detail& detail) {
  const std::string label = detail.what == "value" ? "" : briefly(detail.what) + ": ";
  if (change.kind != Change::Kind::changed) return label + briefly(detail.first + detail.second);
  const auto side = [](const std::string& text) { return text.empty() ? "none" : briefly(text); };
  return fmt::format("{}{} -> {}", label, side(detail.first), side(detail.second));
}

std::string delta_line(const WeightDelta& delta) {
  if (delta.changed == 0) return "every element has the same value";
  const std::string share =
      std::isfinite(delta.relative) ? fmt::format(", {:.3g}% of its norm", 100 * delta.relative) : "";
  return fmt::format("{} of {} changed, by up to {:.3g}{}", grouped(delta.changed), counted(delta.elements, "element"),
                     delta.largest, share);
}

std::string change_heading(const Change& change) {
  const bool is_removed = change.kind == Change::Kind::removed;
  std::string text = fmt::format("{} {} {}", to_string(change.kind), to_string(change.subject),
                                 briefly(is_removed ? change.first : change.second));
  if (!change.readers.empty()) text += " of " + briefly(change.readers.front());
  if (!change.op.empty()) text += fmt::format(" ({})", briefly(change.op));
  if (change.readers.size() > 1) text += fmt::format(" and {} more", change.readers.size() - 1);
  const bool is_in_graph = change.subject == Change::Subject::node || change.subject == Change::Subject::weight;
  if (is_in_graph && change.kind == Change::Kind::changed && change.first != change.second) {
    text += ", formerly " + briefly(change.first);
  }
  return text;
}

// Such as "1 node added, 2 weights changed".
std::string tally_of(const Diff& diff) {
  std::map<std::pair<Change::Subject, Change::Kind>, std::int64_t> counts;
  for (const Change& change : diff.changes) {
    if (change.affects_results) ++counts[{change.subject, change.kind}];
  }
  std::vector<std::string> parts;
  for (const auto& [what, count] : counts) {
    parts.push_back(fmt::format("{} {}", counted(count, to_string(what.first)), to_string(what.second)));
  }
  if (!parts.empty()) return fmt::to_string(fmt::join(parts, ", "));
  return diff.changes.empty() ? "No changes" : "No change affects results";
}

struct MarkedLine {
  std::string text;
  Tone tone = Tone::plain;
};

// As in a patch, each line starts with a mark of nir's own. What affects results comes first.
std::vector<MarkedLine> marked_lines(const Changes& changes) {
  constexpr std::array marks{'+', '-', '!'};
  constexpr std::array tones{Tone::good, Tone::bad, Tone::warning};
  std::vector<MarkedLine> lines{{.text = "--- " + printable(changes.first_path), .tone = Tone::strong},
                                {.text = "+++ " + printable(changes.second_path), .tone = Tone::strong}};
  for (const bool affects_results : {true, false}) {
    bool needs_heading = !affects_results;
    for (const Change& change : changes.diff.changes) {
      if (change.affects_results != affects_results) continue;
      if (std::exchange(needs_heading, false)) {
        lines.push_back({.text = "# No effect on results:", .tone = Tone::faint});
      }
      const auto kind = std::to_underlying(change.kind);
      const std::vector<std::string> own = lines_of(change);
      lines.push_back({.text = fmt::format("{} {}", marks.at(kind), own.front()), .tone = tones.at(kind)});
      for (const std::string& detail : own | std::views::drop(1)) lines.push_back({.text = "      " + detail});
    }
  }
  return lines;
}

Json describe_one_change(const Change& change) {
  const auto describe_detail = [](const Change::Detail& detail) {
    return Json::Object{
        {"what", detail.what}, {"first", text_or_null(detail.first)}, {"second", text_or_null(detail.second)}};
  };
  const auto describe_delta = [](const WeightDelta& delta) {
    return Json(Json::Object{{"elements", delta.elements},
                             {"changed", delta.changed},
                             {"largest", delta.largest},
                             {"relative", delta.relative}});
  };
  return Json::Object{{"subject", to_string(change.subject)},
                      {"kind", to_string(change.kind)},
                      {"first", text_or_null(change.first)},
                      {"second", text_or_null(change.second)},
                      {"operator", text_or_null(change.op)},
                      {"details", Json::array_of(change.details, describe_detail)},
                      {"readers", change.readers},
                      {"delta", change.delta.transform(describe_delta)},
                      {"affects_results", change.affects_results}};
}

}  // namespace

std::vector<std::string> lines_of(const Change& change) {
  std::vector<std::string> lines{change_heading(change)};
  for (const Change::Detail& detail : change.details) lines.push_back(detail_line(change, detail));
  if (change.delta && change.delta->elements > 1) lines.push_back(delta_line(*change.delta));
  return lines;
}

std::string summary(const Changes& changes, const Style& style) {
  std::string text;
  for (const MarkedLine& line : marked_lines(changes)) text += style.paint(line.tone, line.text) + '\n';
  return text + style.paint(changes.diff.affects_results() ? Tone::strong : Tone::good, tally_of(changes.diff)) + '\n';
}

// No line can end the block: a fence has at most three spaces before it, and nothing else.
std::string to_markdown(const Changes& changes) {
  std::string text = fmt::format("**{}**\n\n```diff\n", tally_of(changes.diff));
  const std::vector<MarkedLine> lines = marked_lines(changes);
  std::int64_t left = std::ssize(lines);
  for (const MarkedLine& line : lines) {
    if (text.size() + line.text.size() > longest_comment) break;
    text += line.text + '\n';
    --left;
  }
  text += "```\n";
  return left > 0 ? fmt::format("{}\n`nir diff` prints {} more.\n", text, counted(left, "line")) : text;
}

Json describe(const Changes& changes) {
  return Json::Object{{"version", 1},
                      {"affects_results", changes.diff.affects_results()},
                      {"changes", Json::array_of(changes.diff.changes, describe_one_change)},
                      {"warnings", describe(changes.diff.warnings)}};
}

}  // namespace nir::report
