#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <iterator>
#include <limits>
#include <ranges>

#include <nir/builder.hpp>
#include <nir/evaluator.hpp>
#include <nir/passes.hpp>
#include <nir/random_inputs.hpp>
#include <nir/traversal.hpp>

#include "nir/fault.hpp"
#include "src/eval/timeout.hpp"
#include "src/passes/survey.hpp"

namespace nir {
namespace {

constexpr std::size_t wanted_samples = 3;
/// Sizes for the open dimensions.
struct OpenSizes {
  std::int64_t size = 1;
  std::int64_t by_axis = 0;   ///< What each further open dimension of an input adds.
  std::int64_t by_input = 0;  ///< What each further input adds, but to a batch.
};

// Dimensions of one name may differ in size, so unequal sizes are tried too. Most models take any size, but a deep
// stack of pools needs a large image.
constexpr auto open_sizes =
    std::to_array<OpenSizes>({{2, 2, 1}, {3, 2}, {2}, {3}, {1}, {32, 32}, {32}, {64}, {96}, {256}, {512}, {576}});
constexpr double tolerance = 1e-3;
constexpr std::chrono::seconds patience{30};
constexpr double unlike = std::numeric_limits<double>::infinity();

std::vector<Data> sample_inputs(const Graph& graph, std::uint64_t seed, const OpenSizes& sizes) {
  Builder fixed;
  for (std::int64_t first = sizes.size; const ValueId input : graph.inputs()) {
    Type type = graph.type(input);
    std::int64_t next = first;
    for (std::size_t axis = 0; type.shape && axis < type.shape->size(); ++axis) {
      Dim& dim = (*type.shape)[axis];
      if (dim.is_number()) continue;
      // A large batch would only take long.
      dim = axis == 0 && type.shape->size() > 1 ? std::min<std::int64_t>(sizes.size, 3) : next;
      next += sizes.by_axis;
    }
    first += sizes.by_input;
    fixed.input(graph.name(input), type);
  }
  return random_inputs(fixed.finish(), seed);
}

struct Sample {
  std::vector<Data> inputs;
  std::vector<Data> outputs;
};

// All at once, so that the two graphs' evaluators never take memory together. If there is none, `obstacle` says why.
std::vector<Sample> take_samples(const Graph& graph, std::string& obstacle) {
  const Timeout timeout(patience);
  Evaluator evaluator(graph, {.stop = timeout.token()});
  std::vector<Sample> samples;
  for (std::uint64_t seed = 0; seed < open_sizes.size() && samples.size() < wanted_samples; ++seed) {
    try {
      const std::vector<Data> inputs = sample_inputs(graph, seed, open_sizes.at(seed));
      samples.push_back({.inputs = inputs, .outputs = evaluator.run(inputs)});
    } catch (const Error& error) {
      obstacle = fmt::format("the original fails on made-up inputs: {}", error.what());
    }
  }
  if (!samples.empty()) obstacle.clear();
  return samples;
}

double relative_difference(const Tensor& a, const Tensor& b) {
  if (a == b) return 0;
  if (a.type() != b.type() || !is_float(a.element_type())) return unlike;
  const std::vector<double> left = a.to_reals();
  const std::vector<double> right = b.to_reals();
  double scale = std::numeric_limits<float>::min();
  double largest = 0;
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (std::isfinite(left[i])) scale = std::max(scale, std::abs(left[i]));
    if (left[i] == right[i] || (std::isnan(left[i]) && std::isnan(right[i]))) continue;
    if (std::isnan(left[i] - right[i])) return unlike;
    largest = std::max(largest, std::abs(left[i] - right[i]));
  }
  return largest / scale;
}

double relative_difference(const Data& a, const Data& b) {
  if (a.is_tensor() && b.is_tensor()) return relative_difference(a.tensor(), b.tensor());
  if (a.is_map() && b.is_map()) {
    return a.map().keys == b.map().keys ? relative_difference(a.map().values, b.map().values) : unlike;
  }
  if (!a.is_sequence() || !b.is_sequence()) return a.is_nothing() && b.is_nothing() ? 0 : unlike;
  if (a.sequence().size() != b.sequence().size()) return unlike;
  double largest = 0;
  for (std::size_t i = 0; i < a.sequence().size(); ++i) {
    largest = std::max(largest, relative_difference(a.sequence()[i], b.sequence()[i]));
  }
  return largest;
}

// Whether it makes a choice or a whole number of floats, so that the least change may flip its result.
bool decides(const Graph& graph, const Node& node) {
  if (node.inputs.empty() || !node.inputs.front() || !is_float(graph.type(node.inputs.front()).element)) return false;
  if (node.op.name() == "Cast") return !is_float(graph.type(node.outputs.front()).element);
  constexpr auto names =
      std::to_array<std::string_view>({"ArgMax", "ArgMin", "Ceil", "Equal", "Floor", "Greater", "GreaterOrEqual",
                                       "Hardmax", "Less", "LessOrEqual", "NonMaxSuppression", "Round", "Sign", "TopK"});
  return std::ranges::contains(names, node.op.name());
}

// The floats on which the first decisions before a value are made.
std::vector<ValueId> grounds_of(const Graph& graph, ValueId value) {
  std::vector<ValueId> grounds;
  std::vector<bool> is_decided(graph.values().size());
  for (const auto& [node, is_needed] : std::views::zip(graph.nodes(), graph.needed_for({&value, 1}))) {
    if (!is_needed) continue;
    const bool follows = std::ranges::any_of(node.uses(), [&](ValueId used) { return !!is_decided[used.index]; });
    const bool is_decision = decides(graph, node);
    for (const ValueId result : node.outputs) is_decided[result.index] = follows || is_decision;
    if (follows || !is_decision) continue;
    std::ranges::copy_if(node.uses(), std::back_inserter(grounds), [&](ValueId used) { return !graph[used].constant; });
  }
  return grounds;
}

// Whether at most a twentieth of the elements, or two, are off by more than rounding.
bool differ_in_few(const Data& a, const Data& b) {
  if (!a.is_tensor() || !b.is_tensor() || a.tensor().type() != b.tensor().type()) return false;
  const ElementType element = a.tensor().element_type();
  if (!is_float(element) && !is_integer(element) && element != ElementType::boolean) return false;
  std::int64_t count = 0;
  for (const auto [x, y] : std::views::zip(a.tensor().to_reals(), b.tensor().to_reals())) {
    const bool is_near = x == y || (is_float(element) && std::abs(x - y) <= tolerance * std::abs(x));
    count += is_near || (std::isnan(x) && std::isnan(y)) ? 0 : 1;
  }
  return count <= std::max<std::int64_t>(a.tensor().size() / 20, 2);
}

// How far the two graphs are apart before an output is decided, which is what rounding has to explain.
double difference_of_grounds(const Graph& original, const Graph& rewritten, ValueId output,
                             const std::vector<Data>& inputs) {
  const std::vector<ValueId> grounds = grounds_of(original, output);
  std::vector<ValueId> counterparts;
  for (const ValueId ground : grounds) {
    if (const std::optional<ValueId> found = rewritten.find(original.name(ground))) counterparts.push_back(*found);
  }
  if (grounds.empty() || counterparts.size() != grounds.size()) return unlike;
  const std::vector<Data> before = Evaluator(original, {.results = grounds}).run(inputs);
  const std::vector<Data> after = Evaluator(rewritten, {.results = counterparts}).run(inputs);
  double largest = 0;
  for (const auto& [a, b] : std::views::zip(before, after)) largest = std::max(largest, relative_difference(a, b));
  // Equal grounds explain no difference.
  return largest == 0 ? unlike : largest;
}

[[noreturn]] void disagree(std::string_view how) {
  throw Error(Failure::invalid, "rewrite-differs",
              fmt::format("the rewritten model does not agree with the original: {}", how));
}

}  // namespace

Agreement check_agreement(const Graph& original, const Graph& rewritten) {
  if (const std::vector<Diagnostic> obstacles = unrunnable_nodes(original); !obstacles.empty()) {
    return {.obstacle = to_string(obstacles.front())};
  }
  const auto is_random = [&](const Node& node) { return draws_random_numbers(original, node); };
  if (std::ranges::any_of(original.nodes(), is_random)) return {.obstacle = "the model draws random numbers"};

  Agreement agreement;
  const std::vector<Sample> samples = take_samples(original, agreement.obstacle);
  const double allowed = passes::is_quantized(original) ? 0 : tolerance;
  Evaluator evaluator(rewritten);
  for (const auto& [inputs, expected] : samples) {
    std::vector<Data> results;
    try {
      results = evaluator.run(inputs);
    } catch (const Error& error) {
      disagree(error.what());
    }
    for (std::size_t i = 0; i < expected.size(); ++i) {
      double difference = relative_difference(expected[i], results.at(i));
      if (difference > allowed && differ_in_few(expected[i], results[i])) {
        difference =
            std::min(difference, difference_of_grounds(original, rewritten, original.outputs()[i].value, inputs));
      }
      if (difference > allowed) {
        disagree(fmt::format("output \"{}\" differs by {:.3g} of its largest value, and {} is allowed",
                             original.outputs()[i].name, difference, allowed));
      }
      agreement.largest_difference = std::max(agreement.largest_difference, difference);
    }
    ++agreement.samples;
  }
  return agreement;
}

}  // namespace nir
