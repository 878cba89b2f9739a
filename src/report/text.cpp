#include "src/report/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fmt/format.h>

namespace nir::report {
namespace {

constexpr std::size_t widest_aligned_cell = 48;
constexpr std::size_t column_gap = 2;

// fmt knows how many columns a character takes, and tells through how much it pads.
std::size_t display_width(std::string_view text) {
  const std::size_t padded_width = text.size();
  return padded_width - (fmt::formatted_size("{:<{}}", text, padded_width) - text.size());
}

std::vector<std::size_t> column_widths(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (column + 1 == row.size() && !row[column].align_right) continue;
      const std::size_t width = display_width(printable(row[column].text));
      if (width <= widest_aligned_cell) widths[column] = std::max(widths[column], width);
    }
  }
  return widths;
}

Tone tone_of(Severity severity) {
  if (severity == Severity::error) return Tone::bad;
  return severity == Severity::warning ? Tone::warning : Tone::accent;
}

}  // namespace

std::string Style::paint(Tone tone, std::string_view text) const {
  constexpr std::array codes{"", "1", "2", "36", "32", "33", "1;31"};
  if (!colour || tone == Tone::plain || text.empty()) return printable(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(std::to_underlying(tone)), printable(text));
}

std::string table(const std::vector<Row>& rows, const Style& style) {
  const std::vector<std::size_t> widths = column_widths(rows);
  std::string text;
  for (const Row& row : rows) {
    std::size_t spaces = 0;  // Held back, so that no line ends in any.
    for (std::size_t column = 0; column < row.size(); ++column) {
      const Cell& cell = row[column];
      const std::size_t padding = widths[column] - std::min(widths[column], display_width(printable(cell.text)));
      if (cell.align_right) spaces += padding;
      if (!cell.text.empty()) text.append(std::exchange(spaces, 0), ' ').append(style.paint(cell.tone, cell.text));
      spaces += column_gap + (cell.align_right ? 0 : padding);
    }
    text += '\n';
  }
  return text;
}

std::vector<std::string> wrap(const std::vector<std::string>& phrases, std::size_t columns) {
  std::vector<std::string> lines;
  for (const std::string& phrase : phrases) {
    const std::string item = &phrase == &phrases.back() ? phrase : phrase + ',';
    if (lines.empty() || display_width(lines.back()) + 1 + display_width(item) > columns) {
      lines.push_back(item);
    } else {
      lines.back() += ' ' + item;
    }
  }
  return lines;
}

std::string shortened(std::string_view text, std::size_t limit) {
  std::vector<std::size_t> starts;
  for (std::size_t position = 0; position < text.size(); ++position) {
    const bool continues_character = (static_cast<unsigned char>(text[position]) & 0xc0U) == 0x80U;
    if (!continues_character) starts.push_back(position);
  }
  if (starts.size() <= limit) return std::string(text);
  const std::size_t head = limit / 3;
  const std::size_t tail = limit - head - 1;
  return fmt::format("{}…{}", text.substr(0, starts[head]), text.substr(starts[starts.size() - tail]));
}

std::string grouped(std::int64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string counted(std::int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(number), noun, number == 1 ? "" : "s");
}

std::string byte_size(std::int64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  constexpr std::array units{"kB", "MB", "GB", "TB", "PB", "EB"};
  double size = static_cast<double>(bytes) / 1000;
  std::size_t unit = 0;
  for (; size >= 999.95; ++unit) size /= 1000;
  return fmt::format("{:.1f} {}", size, units.at(unit));
}

std::string duration(double seconds) {
  constexpr double minute = 60;
  constexpr double hour = 3600;
  if (seconds < 1) return fmt::format("{:.0f} ms", std::ceil(seconds * 1000));
  if (seconds < 2 * minute) return fmt::format("{:.1f} s", seconds);
  return seconds < 2 * hour ? fmt::format("{:.0f} min", seconds / minute) : fmt::format("{:.0f} h", seconds / hour);
}

std::string csv_field(std::string_view text) {
  const std::string shown = printable(text);
  // A spreadsheet takes a cell that starts with one of these for a formula, even in quotes.
  const std::size_t start = shown.find_first_not_of(' ');
  std::string field = start != std::string::npos && std::string_view("=+-@").contains(shown[start]) ? "\"'" : "\"";
  for (const char character : shown) field.append(character == '"' ? 2 : 1, character);
  return field + '"';
}

std::string diagnostic_line(const Diagnostic& diagnostic, const Style& style) {
  const std::string label = fmt::format("{}:", to_string(diagnostic.severity));
  const std::string code = diagnostic.code.empty() ? "" : fmt::format(" [{}]", diagnostic.code);
  return fmt::format("{} {}{}\n", style.paint(tone_of(diagnostic.severity), label), to_string(diagnostic),
                     style.paint(Tone::faint, code));
}

}  // namespace nir::report
