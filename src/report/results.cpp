#include "src/report/results.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include <fmt/format.h>

#include "src/report/data_text.hpp"
#include "src/report/describe.hpp"
#include "src/report/digits.hpp"

namespace nir::report {
namespace {

// How far a result in the model's own types is from the one in float64.
struct Deviation {
  double largest = 0;
  std::int64_t position = 0;
  double magnitude = 0;  // Of the largest finite element.
};

constexpr double infinity = std::numeric_limits<double>::infinity();

double distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isnan(a - b) ? infinity : std::abs(a - b);
}

std::optional<Deviation> deviation_of(const Result& result) {
  if (!result.rounded || !result.rounded->is_tensor() || !result.data.is_tensor()) return std::nullopt;
  const Tensor& tensor = result.data.tensor();
  const ElementType type = tensor.element_type();
  if (!is_float(type) && !is_integer(type) && type != ElementType::boolean) return std::nullopt;
  if (tensor.extents() != result.rounded->tensor().extents()) return Deviation{.largest = infinity, .position = -1};

  const std::vector<double> precise = tensor.to_reals();
  const std::vector<double> rounded = result.rounded->tensor().to_reals();
  Deviation deviation;
  for (std::size_t position = 0; position < precise.size(); ++position) {
    if (std::isfinite(precise[position])) {
      deviation.magnitude = std::max(deviation.magnitude, std::abs(precise[position]));
    }
    if (const double apart = distance(precise[position], rounded[position]); apart > deviation.largest) {
      deviation.largest = apart;
      deviation.position = static_cast<std::int64_t>(position);
    }
  }
  return deviation;
}

std::string deviation_text(const Result& result, const Deviation& deviation) {
  const Tensor& rounded = result.rounded.value().tensor();
  const std::string_view subject =
      is_float(rounded.element_type()) ? to_string(rounded.element_type()) : "the model's own precision";
  if (deviation.position < 0) return fmt::format("{} gives another shape, {}", subject, to_string(rounded.extents()));
  if (deviation.largest == 0) return fmt::format("{} gives the same", subject);
  return fmt::format("{} strays by up to {:.2g} at {}, where the largest magnitude is {:.3g}", subject,
                     deviation.largest, index_text(rounded.extents(), deviation.position), deviation.magnitude);
}

}  // namespace

std::string summary(const Results& results, const Style& style) {
  const std::vector<double>& times = results.milliseconds;
  std::string text;
  for (const Result& result : results.outputs) {
    if (result.file.empty() && times.empty()) {
      text += abridged(result.name, result.data, style);
    } else {
      text +=
          table({{{result.name, Tone::strong}, {to_string(result.data.type()), Tone::accent}, {result.file}}}, style);
    }
    if (const std::optional<Deviation> deviation = deviation_of(result)) {
      text += fmt::format("  {}\n", deviation_text(result, *deviation));
    }
  }
  if (times.empty()) return text;
  return text + fmt::format("{}: median {:.3f} ms, fastest {:.3f} ms, slowest {:.3f} ms\n",
                            counted(std::ssize(times), "run"), median(times), std::ranges::min(times),
                            std::ranges::max(times));
}

Json describe(const Results& results) {
  const std::vector<double>& times = results.milliseconds;
  Json::Object document{{"version", 1}};
  if (!times.empty()) {
    document.insert(document.end(), {{"median_ms", median(times)},
                                     {"min_ms", std::ranges::min(times)},
                                     {"max_ms", std::ranges::max(times)},
                                     {"runs", times.size()}});
  }
  const auto describe_result = [&](const Result& result) {
    Json::Object members = describe(result.name, result.data.type());
    if (!result.file.empty()) members.emplace_back("file", result.file);
    if (result.file.empty() && times.empty()) members.emplace_back("values", contents(result.data));
    if (const auto deviation = deviation_of(result)) members.emplace_back("deviation", deviation->largest);
    return members;
  };
  document.emplace_back("outputs", Json::array_of(results.outputs, describe_result));
  return document;
}

}  // namespace nir::report
