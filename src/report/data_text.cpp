#include "src/report/data_text.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <vector>

#include <fmt/format.h>

namespace nir::report {
namespace {

constexpr std::int64_t shown_rows = 6;
constexpr std::int64_t shown_columns = 10;
constexpr std::int64_t shown_items = 4;
constexpr std::size_t longest_string = 200;

// Every position if there are few, or else those at both ends around an empty one.
std::vector<std::optional<std::int64_t>> ends_of(std::int64_t count, std::int64_t room) {
  const bool cut = count > room;
  const std::int64_t tail = cut ? room / 3 : 0;
  std::vector<std::optional<std::int64_t>> positions;
  for (std::int64_t position = 0; position < (cut ? room / 2 : count); ++position) positions.emplace_back(position);
  if (cut) positions.emplace_back();
  for (std::int64_t position = count - tail; position < count; ++position) positions.emplace_back(position);
  return positions;
}

template <class Part>
std::string complex_text(const Tensor& element) {
  struct Pair {
    Part real;
    Part imaginary;
  };
  const Pair pair = element.values<Pair>().front();
  return fmt::format("{}{:+}i", pair.real, pair.imaginary);
}

// A float32 gets the fewest digits that tell it from its neighbours, and a float64 as many as fit a row.
std::string element_text(const Tensor& tensor, std::int64_t position) {
  const ElementType type = tensor.element_type();
  const auto index = static_cast<std::size_t>(position);
  if (type == ElementType::string) {
    return fmt::format("\"{}\"", shortened(printable(tensor.values<std::string_view>()[index]), longest_string));
  }
  const Tensor element = Tensor::view(type, {}, tensor.bytes().subspan(index * byte_width(type), byte_width(type)), {});
  switch (type) {
    case ElementType::boolean:
      return fmt::to_string(element.values<bool>().front());
    case ElementType::uint64:
      return fmt::to_string(element.values<std::uint64_t>().front());
    case ElementType::float64:
      return fmt::format("{:.10g}", element.values<double>().front());
    case ElementType::complex64:
      return complex_text<float>(element);
    case ElementType::complex128:
      return complex_text<double>(element);
    default:
      return is_integer(type) ? fmt::to_string(element.to_integers().front())
                              : fmt::to_string(static_cast<float>(element.to_reals().front()));
  }
}

std::string statistics(const Tensor& tensor) {
  const std::vector<double> reals = tensor.to_reals();
  if (const auto count = std::ranges::count_if(reals, [](double real) { return std::isnan(real); }); count > 0) {
    return fmt::format("{} of {} are NaN", grouped(count), counted(tensor.size(), "element"));
  }
  const std::int64_t least = std::ranges::min_element(reals) - reals.begin();
  const std::int64_t greatest = std::ranges::max_element(reals) - reals.begin();
  return fmt::format("min {}, mean {:.6g}, max {} at {}", element_text(tensor, least),
                     std::reduce(reals.begin(), reals.end()) / static_cast<double>(reals.size()),
                     element_text(tensor, greatest), index_text(tensor.extents(), greatest));
}

std::string tensor_text(const Tensor& tensor, const Style& style) {
  if (tensor.size() == 0) return {};
  const std::int64_t row_length = tensor.rank() == 0 ? 1 : tensor.extents().back();
  const std::int64_t row_count = tensor.size() / row_length;
  const Extents row_extents(tensor.extents().begin(), tensor.extents().end() - (tensor.rank() == 0 ? 0 : 1));

  std::vector<Row> rows;
  for (const std::optional<std::int64_t> row : ends_of(row_count, shown_rows)) {
    Row& cells = rows.emplace_back(1);
    if (row_count > 1) cells.push_back({row ? index_text(row_extents, *row) : "…", Tone::faint});
    if (!row) continue;
    for (const std::optional<std::int64_t> column : ends_of(row_length, shown_columns)) {
      cells.push_back(
          {.text = column ? element_text(tensor, (*row * row_length) + *column) : "…", .align_right = true});
    }
  }
  std::string text = table(rows, style);
  if (tensor.size() > shown_rows && (is_float(tensor.element_type()) || is_integer(tensor.element_type()))) {
    text += fmt::format("  {}\n", style.paint(Tone::faint, statistics(tensor)));
  }
  return text;
}

std::string map_text(const Map& map, const Style& style) {
  std::vector<Row> rows;
  for (const std::optional<std::int64_t> entry : ends_of(map.keys.size(), shown_columns)) {
    rows.push_back(
        {{}, {entry ? element_text(map.keys, *entry) : "…"}, {entry ? element_text(map.values, *entry) : ""}});
  }
  return table(rows, style);
}

}  // namespace

std::string abridged(std::string_view name, const Data& data, const Style& style) {
  std::string text = fmt::format("{}  {}\n", style.paint(Tone::strong, name),
                                 style.paint(Tone::accent, data.is_nothing() ? "nothing" : to_string(data.type())));
  if (data.is_tensor()) text += tensor_text(data.tensor(), style);
  if (data.is_map()) text += map_text(data.map(), style);
  if (data.is_sequence()) {
    for (const std::optional<std::int64_t> item : ends_of(std::ssize(data.sequence()), shown_items)) {
      text += item ? abridged(fmt::format("{}[{}]", name, *item), data.sequence()[*item], style) : "…\n";
    }
  }
  return text;
}

}  // namespace nir::report
