// Encoders, thresholds and distances to stored vectors.
#include "nir/rules/features.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <ranges>
#include <utility>

#include <nir/ops/ml_features.hpp>
#include <nir/ops/qonnx.hpp>

#include "nir/expansions/support_vectors.hpp"
#include "src/verify/lower/arithmetic.hpp"
#include "src/verify/lower/cuts.hpp"

namespace nir::lowering {
namespace {

namespace ml = op::ml;

double just_below(double number) { return std::nextafter(number, -std::numeric_limits<double>::infinity()); }

ElementType feature_type(const Step& step) { return step.graph().type(step.node().inputs.front()).element; }

/// The numbers above the first, up to the second.
using Range = std::pair<double, double>;

Range only(double number) { return {just_below(number), number}; }

/// For each element of the first operand and each range, whether it lies there.
Elements lies_in(const Step& step, std::span<const Range> ranges) {
  std::map<double, std::size_t> places;  // Neighbouring ranges share a step.
  const auto cut = [&](double end) { return between_values(end, feature_type(step)); };
  for (const auto& [lower, upper] : ranges) {
    for (const double end : {lower, upper}) places.try_emplace(cut(end), places.size());
  }
  const Elements features = step.elements(0);
  step.assembler().spend(features.size() * places.size());
  Elements compared;
  std::vector<double> cuts(features.size() * places.size());
  for (const Element& feature : features) {
    for (const auto& [at, place] : places) cuts[compared.size() + place] = at;
    compared.insert(compared.end(), places.size(), feature);
  }
  const Elements steps = above(step.assembler(), compared, cuts);
  Sums sums(step.assembler(), features.size() * ranges.size());
  for (std::size_t row = 0; row < features.size() * ranges.size(); ++row) {
    const std::size_t first = row / ranges.size() * places.size();
    const auto [lower, upper] = ranges[row % ranges.size()];
    sums.add(row, steps[first + places.at(cut(lower))]);
    sums.add(row, steps[first + places.at(cut(upper))], {.value = -1});
  }
  return std::move(sums).finish();
}

/// Only for integers is there a number halfway to the next, and only for those that are not huge.
std::string objection_to_keys(const Tensor& keys) {
  const auto is_huge = [](double key) { return std::abs(key) >= 0x1p52; };
  const bool are_huge = is_integer(keys.element_type()) && std::ranges::any_of(keys.to_reals(), is_huge);
  return are_huge ? "it has an integer of 2^52 or more" : "";
}

/// Nothing is proved where a value may be NaN.
Elements lower_imputer(const Step& step) {
  const auto& op = step.op<ml::Imputer>();
  const double replaced =
      is_float(feature_type(step)) ? op.replaced_value_float : static_cast<double>(op.replaced_value_int64);
  Elements features = step.elements(0);
  if (std::isnan(replaced)) return features;
  const std::vector<double> imputed = op.imputed().as(feature_type(step)).to_reals();
  const Elements is_missing = lies_in(step, std::array{only(replaced)});
  Elements stand_ins;
  for (std::size_t i = 0; i < features.size(); ++i) stand_ins.push_back({.constant = {imputed[i % imputed.size()]}});
  return select(step.assembler(), is_missing, stand_ins, features);
}

std::string objection_to_imputer(const Graph& /*graph*/, const Node& node) {
  const auto& op = *node.op.as<ml::Imputer>();
  const std::string objection = objection_to_keys(Tensor::scalar(op.replaced_value_int64));
  return objection.empty() ? objection_to_keys(op.imputed()) : objection;
}

/// Of equal keys the last counts, and NaN never occurs.
std::map<double, std::size_t> positions_of(const Tensor& keys) {
  std::map<double, std::size_t> positions;
  for (const auto [position, key] : std::views::enumerate(keys.to_reals())) {
    if (!std::isnan(key)) positions[key] = static_cast<std::size_t>(position);
  }
  return positions;
}

/// A float is cast towards zero. An element at which the operator fails gets zeros, which only adds to what is proved.
Elements lower_one_hot_encoder(const Step& step) {
  const Tensor categories = step.op<ml::OneHotEncoder>().categories();
  std::vector<Range> ranges(static_cast<std::size_t>(categories.size()));
  for (const auto& [key, position] : positions_of(categories)) {
    ranges[position] = {key > 0 ? just_below(key) : key - 1, key < 0 ? key : just_below(key + 1)};
  }
  return lies_in(step, ranges);
}

std::string objection_to_one_hot_encoder(const Graph& /*graph*/, const Node& node) {
  return objection_to_keys(node.op.as<ml::OneHotEncoder>()->categories());
}

Elements lower_label_encoder(const Step& step) {
  const auto& op = step.op<ml::LabelEncoder>();
  const std::vector<double> values = op.values().to_reals();
  const Real fallback{fallback_of(op).to_reals().front()};
  std::vector<Range> ranges;
  std::vector<Real> changes;
  for (const auto& [key, position] : positions_of(op.keys())) {
    ranges.push_back(only(key));
    changes.push_back(Real{values[position]} - fallback);
  }
  const Elements matches = lies_in(step, ranges);
  Sums sums = step.sums();
  sums.add_each(constants(step.result_size(), fallback.value));
  for (std::size_t i = 0; i < matches.size(); ++i) sums.add(i / ranges.size(), matches[i], changes[i % ranges.size()]);
  return std::move(sums).finish();
}

std::string objection_to_label_encoder(const Graph& /*graph*/, const Node& node) {
  const auto& op = *node.op.as<ml::LabelEncoder>();
  if (op.values().element_type() == ElementType::string) return "it gives text";
  for (const Tensor& numbers : {op.keys(), op.values(), fallback_of(op)}) {
    if (std::string objection = objection_to_keys(numbers); !objection.empty()) return objection;
  }
  return {};
}

Elements lower_multi_threshold(const Step& step) {
  const auto& op = step.op<op::qonnx::MultiThreshold>();
  const Extents extents = step.extents(0);
  const std::size_t inner = size_of(std::span(extents).subspan(op.channel_axis(extents.size()) + 1));
  const auto rows = static_cast<std::size_t>(step.extents(1)[0]);
  const auto steps = static_cast<std::size_t>(step.extents(1)[1]);
  const std::vector<double> thresholds = step.constant(1)->tensor.to_reals();
  step.assembler().spend(step.result_size() * steps);
  Elements compared;
  std::vector<double> cuts;
  for (const auto [position, element] : std::views::enumerate(step.elements(0))) {
    compared.insert(compared.end(), steps, element);
    for (const double threshold : std::span(thresholds).subspan(position / inner % rows * steps, steps)) {
      cuts.push_back(between_values(just_below(threshold), ElementType::float32));
    }
  }
  const Elements reached = above(step.assembler(), compared, cuts);
  Sums sums = step.sums();
  sums.add_each(constants(step.result_size(), op.out_bias));
  for (std::size_t i = 0; i < reached.size(); ++i) sums.add(i / steps, reached[i], {op.out_scale});
  const double scale = op.out_scale;
  const double bias = op.out_bias;
  const bool is_exact = scale == std::floor(scale) && bias == std::floor(bias) &&
                        (std::abs(scale) * static_cast<double>(steps)) + std::abs(bias) <= 0x1p24;
  return rounded_sums(step, std::move(sums), is_exact ? 0 : 2);
}

/// As `x x - 2 x v + v v`, so that all the vectors share one square of each feature.
Elements lower_squared_distances(const Step& step) {
  const Elements features = step.elements(0);
  const Elements vectors = step.elements(1);
  const auto count = static_cast<std::size_t>(step.extents(1)[0]);
  const auto width = static_cast<std::size_t>(step.extents(1)[1]);
  Sums sums = step.sums();
  for (std::size_t row = 0; row < step.result_size(); ++row) {
    Real length;
    for (std::size_t i = 0; i < width; ++i) {
      const Element& x = features[(row / count * width) + i];
      const Real v = vectors[(row % count * width) + i].constant;
      sums.add_product(row, x, x);
      sums.add(row, x, Real{-2} * v);
      length = length + (v * v);
    }
    sums.add(row, {.constant = length});
  }
  return std::move(sums).finish();
}

constexpr auto feature_table = std::to_array<Rule>({
    {.schema = &ml::Imputer::schema,
     .lower = lower_imputer,
     .objection = objection_to_imputer,
     .takes_any_number = true},
    {.schema = &ml::OneHotEncoder::schema, .lower = lower_one_hot_encoder, .objection = objection_to_one_hot_encoder},
    {.schema = &ml::LabelEncoder::schema,
     .lower = lower_label_encoder,
     .objection = objection_to_label_encoder,
     .takes_any_number = true},
    {&op::qonnx::MultiThreshold::schema, lower_multi_threshold, Needs::exact_rest},
    {&op::SquaredDistances::schema, lower_squared_distances, Needs::exact_rest},
});

}  // namespace

std::span<const Rule> feature_rules() { return feature_table; }

}  // namespace nir::lowering
