#include "src/report/weight_summary.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>

#include "src/report/text.hpp"

namespace nir::report {
namespace {

constexpr std::int64_t first_elements = 12;
constexpr std::size_t longest_string_element = 60;
constexpr std::size_t most_bins = 32;
// A weight is widened to doubles a piece at a time, since all of it might not fit.
constexpr std::int64_t piece_elements = 1 << 14;

bool holds_reals(const Tensor& tensor) {
  const ElementType type = tensor.element_type();
  return is_float(type) || is_integer(type) || type == ElementType::boolean;
}

Tensor piece_of(const Tensor& tensor, std::int64_t start, std::int64_t most) {
  const std::size_t width = byte_width(tensor.element_type());
  const std::int64_t count = std::min(most, tensor.size() - start);
  return Tensor::view(tensor.element_type(), {count}, tensor.unaligned_bytes().subspan(start * width, count * width),
                      nullptr);
}

void visit_reals(const Tensor& tensor, const auto& visit) {
  for (std::int64_t start = 0; start < tensor.size(); start += piece_elements) {
    for (const double value : piece_of(tensor, start, piece_elements).to_reals()) visit(value);
  }
}

std::vector<std::string> first_as_text(const Tensor& tensor) {
  std::vector<std::string> texts;
  if (tensor.element_type() == ElementType::string) {
    for (const std::string_view text :
         tensor.values<std::string_view>().first(std::min(tensor.size(), first_elements))) {
      texts.push_back(fmt::format("\"{}\"", shortened(printable(text), longest_string_element)));
    }
  }
  if (!holds_reals(tensor) || tensor.size() == 0) return texts;
  const Tensor first = piece_of(tensor, 0, first_elements);
  if (is_float(first.element_type())) {
    for (const double value : first.to_reals()) texts.push_back(fmt::format("{:.7g}", value));
  } else if (first.element_type() == ElementType::uint64) {
    for (const std::uint64_t value : first.values<std::uint64_t>()) texts.push_back(fmt::to_string(value));
  } else {
    for (const std::int64_t value : first.to_integers()) texts.push_back(fmt::to_string(value));
  }
  return texts;
}

struct Spread {
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
  double sum = 0;
  std::int64_t finite = 0;
  std::int64_t zeros = 0;
};

Spread spread_of(const Tensor& tensor) {
  Spread spread;
  visit_reals(tensor, [&](double value) {
    if (!std::isfinite(value)) return;
    spread.least = std::min(spread.least, value);
    spread.greatest = std::max(spread.greatest, value);
    spread.sum += value;
    ++spread.finite;
    spread.zeros += value == 0 ? 1 : 0;
  });
  return spread;
}

Json::Object histogram_of(const Tensor& tensor, const Spread& spread) {
  constexpr auto bins = static_cast<double>(most_bins);
  // Dividing first keeps the widest range of doubles finite.
  double width = (spread.greatest / bins) - (spread.least / bins);
  // Each bin then holds as many integers as the next, or it would show peaks that are not there.
  if (!is_float(tensor.element_type())) width = std::ceil(width + (1 / bins));
  if (!std::isnormal(width)) return {};
  const auto bin_of = [&](double value) {
    return static_cast<std::size_t>(std::min((value - spread.least) / width, bins - 1));
  };
  std::vector<std::int64_t> counts(bin_of(spread.greatest) + 1);
  visit_reals(tensor, [&](double value) {
    if (std::isfinite(value)) ++counts[bin_of(value)];
  });
  return {{"histogram", counts}, {"binWidth", width}};
}

}  // namespace

Json::Object summarize_weight(const Tensor& tensor) {
  Json::Object members{{"type", to_string(tensor.type())}, {"size", tensor.size()}, {"first", first_as_text(tensor)}};
  if (!holds_reals(tensor)) return members;
  const Spread spread = spread_of(tensor);
  members.emplace_back("zeros", spread.zeros);
  members.emplace_back("notFinite", tensor.size() - spread.finite);
  if (spread.finite == 0) return members;
  members.emplace_back("least", spread.least);
  members.emplace_back("greatest", spread.greatest);
  members.emplace_back("mean", spread.sum / static_cast<double>(spread.finite));
  if (tensor.size() > first_elements) members.append_range(histogram_of(tensor, spread));
  return members;
}

}  // namespace nir::report
