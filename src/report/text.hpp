#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nir/diagnostic.hpp>

/// The parts that text for a terminal is made of.
namespace nir::report {

enum class Tone : std::uint8_t { plain, strong, faint, accent, good, warning, bad };

/// What the stream that text is meant for can show.
struct Style {
  bool colour = false;
  std::size_t columns = 100;

  /// The text made `printable`, in its tone.
  std::string paint(Tone tone, std::string_view text) const;
};

struct Cell {
  std::string text;  ///< Anything: the table makes it `printable`.
  Tone tone = Tone::plain;
  bool align_right = false;
};

inline Cell right(std::string text, Tone tone = Tone::plain) { return {std::move(text), tone, true}; }

using Row = std::vector<Cell>;

/// A line for each row, with the columns aligned. A row's last cell, or a very long one, does not widen its column.
std::string table(const std::vector<Row>& rows, const Style& style);

/// The phrases, separated by commas, in lines of at most `columns` columns.
std::vector<std::string> wrap(const std::vector<std::string>& phrases, std::size_t columns);

/// The text, with its middle left out if it has more than `limit` characters. The text must be UTF-8.
std::string shortened(std::string_view text, std::size_t limit);

/// Such as "112,006".
std::string grouped(std::int64_t number);
/// Such as "1 node" or "1,200 nodes".
std::string counted(std::int64_t number, std::string_view noun);
/// Such as "312 B" or "4.8 MB".
std::string byte_size(std::int64_t bytes);
/// Such as "4 ms", "1.3 s" or "12 min".
std::string duration(double seconds);

/// Made `printable` and quoted, with a mark before what a spreadsheet would take for a formula.
std::string csv_field(std::string_view text);

/// Such as `error: node "fc2" (MatMul): inner dimensions differ [shape-mismatch]`.
std::string diagnostic_line(const Diagnostic& diagnostic, const Style& style);

}  // namespace nir::report
