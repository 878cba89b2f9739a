#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <nir/alignment.hpp>
#include <nir/compare.hpp>
#include <nir/evaluator.hpp>
#include <nir/passes.hpp>

#include "src/passes/inlining.hpp"
#include "src/passes/same_layout.hpp"
#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/reduce/quantized/input_codes.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/tasks/compare/counterparts.hpp"
#include "src/verify/tasks/compare/sampler.hpp"

namespace nir::verifier {
namespace {

/// One model, run for its inner values and then its outputs.
class ObservedModel {
 public:
  explicit ObservedModel(const Graph& graph)
      : graph_(graph), inner_(inner_values(graph)), evaluator_(graph, options()) {}

  /// Takes the inputs of either model.
  void run(std::vector<Data> inputs) {
    for (auto [data, input] : std::views::zip(inputs, graph_.inputs())) {
      const Type& type = graph_.type(input);
      if (!type.is_tensor() || !data.is_tensor() || type == data.type()) continue;
      // The evaluator refuses whatever differs in more.
      const Tensor given = data.tensor();
      const Extents extents = type.extents().value_or(given.extents());
      if (is_float(type.element) && is_float(given.element_type())) data = given.as(type.element);
      if (same_layout(given.extents(), extents)) data = data.tensor().reshaped(extents);
    }
    results_ = evaluator_.run(inputs);
  }

  void sketch() {
    for (auto [value, result] : std::views::zip(inner_, results_)) value.add_sample(result.tensor());
  }

  const std::vector<InnerValue>& inner() const { return inner_; }
  std::span<const Data> outputs() const { return std::span(results_).subspan(inner_.size()); }

  std::vector<double> reals(std::size_t result, const Decoding& decoding, ChannelMove move) const {
    const Tensor& tensor = results_[result].tensor();
    const std::vector<double> stored = tensor.to_reals();
    std::vector<double> elements(stored.size());
    for (std::int64_t i = 0; i < tensor.size(); ++i) {
      elements[i] = (decoding.factor * stored[position_before(i, tensor.extents(), move)]) + decoding.offset;
    }
    return elements;
  }

 private:
  EvaluatorOptions options() const {
    EvaluatorOptions options{.results = {std::from_range, inner_ | std::views::transform(&InnerValue::id)}};
    options.results.append_range(graph_.output_values());
    return options;
  }

  Graph graph_;
  std::vector<InnerValue> inner_;
  Evaluator evaluator_;
  std::vector<Data> results_;
};

/// Sums up the differences of two counterparts. Until `result`, the rms and the magnitude are sums of squares.
struct Tracked {
  Counterparts pair;
  Drift drift;
  double count = 0;

  void add(const ObservedModel& first, const ObservedModel& second) {
    const std::vector<double> left = first.reals(pair.first, pair.first_decoding, ChannelMove::none);
    const std::vector<double> right = second.reals(pair.second, pair.second_decoding, pair.move);
    if (left.size() != right.size() && drift.is_output) {
      throw Error(Failure::usage, "models-mismatch",
                  fmt::format(R"(the models must give the same outputs, but "{}" has {} elements and "{}" has {})",
                              drift.first, left.size(), drift.second, right.size()));
    }
    if (left.size() != right.size()) return;
    for (const auto [one, other] : std::views::zip(left, right)) {
      const double difference = difference_of(one, other);
      drift.largest = std::max(drift.largest, difference);
      drift.rms += difference * difference;
      drift.magnitude += std::isfinite(one) ? one * one : 0;
    }
    count += static_cast<double>(left.size());
  }

  Drift result() const {
    Drift total = drift;
    for (double* squares : {&total.rms, &total.magnitude}) *squares = std::sqrt(*squares / std::max(count, 1.0));
    return total;
  }
};

std::vector<Tracked> values_to_track(const Graph& first, const ObservedModel& left, const Graph& second,
                                     const ObservedModel& right, const std::stop_token& stop) {
  std::vector<Tracked> tracked;
  const auto op_of = [&](ValueId value) { return std::string(first.producer(value).op.name()); };
  for (const Counterparts& pair : find_counterparts(first, left.inner(), second, right.inner(), stop)) {
    const ValueId own = left.inner()[pair.first].id;
    tracked.push_back(
        {.pair = pair,
         .drift = {.first = first.name(own), .second = second.name(right.inner()[pair.second].id), .op = op_of(own)}});
  }
  for (std::size_t i = 0; i < first.outputs().size(); ++i) {
    const Output& output = first.outputs()[i];
    tracked.push_back(
        {.pair = {.first = left.inner().size() + i, .second = right.inner().size() + i},
         .drift = {
             .first = output.name, .second = second.outputs()[i].name, .op = op_of(output.value), .is_output = true}});
  }
  return tracked;
}

std::vector<std::size_t> sizes_of(std::span<const Data> tensors) {
  std::vector<std::size_t> sizes;
  for (const Data& data : tensors) sizes.push_back(static_cast<std::size_t>(data.tensor().size()));
  return sizes;
}

/// For each input, about where its code first changes on the way in from `outside`.
std::vector<double> ends_of_saturation(InputCodes& codes, std::size_t size, double outside) {
  constexpr int halvings = 56;
  std::vector saturated(size, outside);
  std::vector inside(size, -outside);
  const std::vector<double> last_codes = codes.encode(saturated);
  for (int count = 0; count < halvings; ++count) {
    std::vector<double> middle(size);
    std::ranges::transform(saturated, inside, middle.begin(), [](double a, double b) { return std::midpoint(a, b); });
    const std::vector<double> reached = codes.encode(middle);
    for (std::size_t i = 0; i < size; ++i) {
      (reached[codes.code_index_of(i)] == last_codes[codes.code_index_of(i)] ? saturated : inside)[i] = middle[i];
    }
  }
  return inside;
}

}  // namespace
}  // namespace nir::verifier

namespace nir {

DriftReport measure_drift(const Graph& first, const Graph& second, const Sampler& sampler, std::size_t samples,
                          const VerifyOptions& options) {
  const verifier::Deadline deadline(options);
  const std::stop_token stop = deadline.token();
  const Aligned aligned = align(first, second);
  const Graph& matched = aligned.second;
  side_by_side(aligned.first, matched);  // For its checks.
  verifier::ObservedModel left(first);
  verifier::ObservedModel right(matched);
  const auto goes_on = [&](std::size_t sample, std::size_t count) {
    return sample == 0 || (sample < count && !stop.stop_requested());
  };
  for (std::size_t sample = 0; goes_on(sample, std::min(samples, verifier::tuning::compare::sketched_samples));
       ++sample) {
    const std::vector<Data> inputs = sampler(sample);
    for (verifier::ObservedModel* model : {&left, &right}) {
      model->run(inputs);
      model->sketch();
    }
  }
  std::vector<verifier::Tracked> tracked = verifier::values_to_track(first, left, matched, right, stop);

  DriftReport report;
  for (; goes_on(report.samples, samples); ++report.samples) {
    const std::vector<Data> inputs = sampler(report.samples);
    left.run(inputs);
    right.run(inputs);
    for (verifier::Tracked& value : tracked) value.add(left, right);
    std::vector<double> outputs = verifier::flatten(left.outputs());
    outputs.append_range(verifier::flatten(right.outputs()));
    Observation seen = verifier::observation_of(verifier::flatten(inputs), outputs);
    if (report.samples > 0 && seen.difference <= report.observed.difference) continue;
    report.observed = std::move(seen);
    report.input_sizes = verifier::sizes_of(inputs);
    report.output_sizes = verifier::sizes_of(left.outputs());
  }
  report.values.assign_range(tracked | std::views::transform(&verifier::Tracked::result));
  return report;
}

bool stays_within(const DriftReport& report, const Number& limit) {
  if (limit.sign() < 0) throw Error(Failure::usage, "usage", "the limit on the difference must not be negative");
  return std::isfinite(report.observed.difference) && Number(report.observed.difference) <= limit;
}

std::optional<std::size_t> first_departure(const Graph& first, const DriftReport& report) {
  constexpr double noise = 1e-4;
  const auto departs = [&](const Drift& drift) { return drift.rms > noise * drift.magnitude; };
  std::map<std::string, ValueId> by_name;
  for (std::uint32_t index = 0; index < first.values().size(); ++index) by_name[first.name({index})] = {index};
  for (const Output& output : first.outputs()) by_name[output.name] = output.value;
  // Two values that were paired by mistake differ, although what is computed from them agrees. Sizes and classes may
  // agree whatever their operands hold.
  std::vector<bool> is_cleared(first.values().size());
  for (const Drift& drift : report.values) {
    if (!departs(drift) && drift.magnitude > 0) is_cleared.at(by_name[drift.first].index) = true;
  }
  for (std::uint32_t index = first.values().size(); index-- > 0;) {
    const ElementType type = first.type({index}).element;
    if (!is_cleared[index] || type == ElementType::int64 || type == ElementType::boolean) continue;
    for (const ValueId used : first.producer({index}).uses()) is_cleared[used.index] = true;
  }
  const auto found = std::ranges::find_if(report.values, [&](const Drift& drift) {
    return departs(drift) && (drift.is_output || !is_cleared.at(by_name[drift.first].index));
  });
  return found == report.values.end() ? std::nullopt : std::optional<std::size_t>(found - report.values.begin());
}

std::optional<Query> calibrated_region(const Graph& graph) {
  const auto is_fixed = [&](ValueId input) { return graph.type(input).extents().has_value(); };
  if (graph.inputs().empty() || !std::ranges::all_of(graph.inputs(), is_fixed)) return {};
  verifier::InputCodes codes(passes::inline_bodies(graph));
  const std::size_t size = verifier::input_types(graph).size();
  if (!std::ranges::all_of(std::views::iota(0UZ, size), [&](std::size_t i) { return codes.is_quantized(i); })) {
    return {};
  }
  Query query{.regions = {{}}};
  constexpr double far_out = 0x1p24;
  for (const auto [lower, upper] : std::views::zip(verifier::ends_of_saturation(codes, size, -far_out),
                                                   verifier::ends_of_saturation(codes, size, far_out))) {
    if (lower > upper) return {};
    query.regions.front().box.push_back({.lower = Number(lower), .upper = Number(upper)});
  }
  return query;
}

Sampler sample_region(const Graph& graph, const Query& region) {
  verifier::require_region(graph, region);
  return [graph, region, grids = verifier::input_grids(graph)](std::size_t sample) {
    std::mt19937_64 random(sample);
    const Box box = verifier::typed_box(region.regions[sample % region.regions.size()], grids);
    std::vector<double> point;
    for (const auto& [lower, upper, grid] : std::views::zip(box.lower, box.upper, grids)) {
      point.push_back(grid.nearest(std::lerp(lower, upper, std::uniform_real_distribution()(random))));
    }
    return verifier::to_tensors(graph, point);
  };
}

}  // namespace nir
