#include "src/onnx/unknown_operators.hpp"

#include <algorithm>
#include <cctype>
#include <string_view>
#include <utility>
#include <vector>

#include <nir/support.hpp>

#include "nir/fault.hpp"
#include "nir/qualified_name.hpp"
#include "nir/rules/definition.hpp"
#include "src/onnx/opsets.hpp"
#include "src/onnx/standard.hpp"

namespace nir::onnx {
namespace {

// The experimental operators of ONNX's first releases, and what onnxruntime adds to the default domain.
constexpr std::string_view tolerated_names =
    "ATen Affine ConstantFill Crop DisentangledAttention_TRT DynamicSlice EfficientNMS_TRT GRUUnit GivenTensorFill "
    "ImageScaler MemcpyFromHost MemcpyToHost MultilevelCropAndResize_TRT ParametricSoftplus PyramidROIAlign_TRT Scale "
    "ScaledTanh";

// How many letters must be added, dropped, changed or swapped with a neighbour. Capitals make no difference.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) == std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector table(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      std::size_t& best = table[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      best = std::min({table[i - 1][j] + 1, table[i][j - 1] + 1, table[i - 1][j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) best = std::min(best, table[i - 2][j - 2] + 1);
    }
  }
  return table.back().back();
}

const std::vector<KnownOperator>& every_operator() {
  static const std::vector<KnownOperator> all = known_operators();
  return all;
}

// Of equally near ones, one in the same domain.
std::string nearest_name(const std::string& domain, std::string_view name) {
  constexpr std::size_t longest_compared = 64;
  const KnownOperator& nearest = *std::ranges::min_element(every_operator(), {}, [&](const KnownOperator& known) {
    return std::pair(edit_distance(name.substr(0, longest_compared), known.name), known.domain != domain);
  });
  return qualified_name(nearest.domain, nearest.name);
}

bool is_certainly_wrong(const std::string& domain, const std::string& name, std::int64_t version) {
  return is_standard_domain(domain) && version <= newest_version(domain) &&
         standard_schema(domain, name, version) == nullptr && !std::ranges::contains(words(tolerated_names), name);
}

}  // namespace

Diagnostic too_new(Diagnostic diagnostic, std::int64_t since, std::int64_t version) {
  diagnostic.code = "operator-too-new";
  diagnostic.message = fmt::format("the operator came with opset {}, but opset {} is imported", since, version);
  return diagnostic;
}

void report_unknown_operator(Diagnostic diagnostic, const std::string& domain, std::int64_t version,
                             Findings& findings) {
  const std::string name = diagnostic.op;
  if (!is_certainly_wrong(domain, name, version)) {
    diagnostic.code = "unsupported-operator";
    diagnostic.message = fmt::format("the operator {} is not supported", qualified_name(domain, name));
    findings.unsupported(std::move(diagnostic));
    return;
  }
  const auto later = std::ranges::find_if(
      every_operator(), [&](const KnownOperator& known) { return known.domain == domain && known.name == name; });
  if (later != every_operator().end()) {
    diagnostic = too_new(std::move(diagnostic), later->since, version);
  } else {
    constexpr std::size_t most_suggestions = 200;
    diagnostic.code = "no-such-operator";
    diagnostic.message = fmt::format("{} has no operator {}", domain_title(domain), name);
    if (findings.diagnostics().size() < most_suggestions) {
      diagnostic.message += fmt::format("; the nearest name is {}", nearest_name(domain, name));
    }
  }
  findings.invalid(std::move(diagnostic));
}

}  // namespace nir::onnx
