// The first look runs the model in its own types, which needs no copy of its weights. The outputs nearly always agree,
// and that ends the test. Those of a deep model may agree only in float64, which is the second look. Where they do not,
// a rounding may have been amplified, or have crossed a jump. So the third look goes layer by layer: it encloses what
// each layer may give, holds the evaluator's value against that, and carries on from the evaluator's value. No error
// then grows for more than one operator.
#include "src/verify/tasks/cross_check.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <random>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <fmt/format.h>
#include <nir/evaluator.hpp>
#include <nir/ops/structure.hpp>

#include "nir/splice.hpp"
#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/lower/plan.hpp"
#include "src/verify/network/ball_product.hpp"
#include "src/verify/network/curves.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/network/traversal.hpp"

namespace nir::verifier {
namespace {

/// What one layer may err by, as a fraction of its terms. The evaluator's formulas differ, and may use float32.
constexpr double tolerance = 0x1p-18;
/// What a look at the outputs allows: fractions of an element, and of the largest one in its output.
constexpr double own_share = 0x1p-14;
constexpr double common_share = 0x1p-20;
/// More than underflow takes from a sum in float32.
constexpr double least_error = 0x1p-100;

/// A point costs a pass through the weights, so a large network gets only one.
constexpr std::size_t most_points = 3;
constexpr std::int64_t work_for_all_points = 100'000;

[[noreturn]] void disagree(std::string_view how) {
  throw Error(Failure::unsupported, "internal-error",
              fmt::format("the verifier's form of this model disagrees with the evaluator: {}. This is a fault in nir, "
                          "so it gives no answer; please report it",
                          how));
}

/// Any other network covers the rounding of the model's own types, and has its constants rounded by them.
Precision precision_for(const Network& network) {
  return network.arithmetic() == Arithmetic::real ? Precision::float64 : Precision::declared;
}

/// Nothing if the model fails there, or is stopped.
std::optional<std::vector<Data>> try_to_run(Evaluator& evaluator, const std::vector<Data>& inputs) {
  try {
    return evaluator.run(inputs);
  } catch (const Error&) {
    return {};
  }
}

std::vector<double> reals_of(std::span<const Data> tensors) {
  std::vector<double> flat;
  for (const Data& data : tensors) flat.append_range(data.tensor().to_reals());
  return flat;
}

bool outputs_agree(const Network& network, std::span<const double> all, std::span<const Data> outputs) {
  return std::ranges::equal(network.output_values(), outputs, [&](const Layer::Value& value, const Data& data) {
    const std::vector<double> evaluated = data.tensor().to_reals();
    double largest = 0;
    for (const double element : evaluated) largest = std::max(largest, std::isfinite(element) ? std::abs(element) : 0);
    return std::ranges::equal(all.subspan(value.offset, value.size()), evaluated, [&](double a, double b) {
      return a == b || std::abs(a - b) <= (own_share * std::min(std::abs(b), largest)) + (common_share * largest);
    });
  });
}

/// An element of which nothing is known has an infinite radius.
struct Balls {
  std::vector<double> centres;
  std::vector<double> radii;

  explicit Balls(std::size_t size) : centres(size), radii(size) {}

  Interval widened(std::size_t i) const {
    const double radius = radii[i] + (tolerance * (std::abs(centres[i]) + radii[i])) + least_error;
    return {.lower = centres[i] - radius, .upper = centres[i] + radius};
  }

  void set(std::size_t i, double centre, double radius) {
    const bool is_known = std::isfinite(centre) && std::isfinite(radius);
    centres[i] = is_known ? centre : 0;
    radii[i] = is_known ? radius : infinity;
  }

  void set(std::size_t i, Interval range, double slack = 0) {
    set(i, (range.lower / 2) + (range.upper / 2), (range.upper / 2) - (range.lower / 2) + slack);
  }
};

/// Encloses one layer after another.
class Encloser {
 public:
  Encloser(const Network& network, std::span<const double> point) : network_(network), point_(point) {}

  void add_layer() {
    const Layer& layer = network_[layers_.size()];
    Balls balls(layer.size);
    std::visit([&](const auto& operation) { enclose(operation, balls); }, layer.operation);
    layers_.push_back(std::move(balls));
  }

  /// Throws unless the layer may hold the evaluator's tensor there.
  void check(LayerId id, const Layer::Value& value, const Tensor& tensor) const {
    if (std::cmp_not_equal(tensor.size(), value.size())) {
      disagree(fmt::format(R"("{}" has {} elements in the one, and {} in the other)", value.name, value.size(),
                           tensor.size()));
    }
    for (const auto [i, element] : std::views::enumerate(tensor.to_reals())) {
      const std::size_t index = value.offset + static_cast<std::size_t>(i);
      const auto [lower, upper] = layers_[id].widened(index);
      if (!std::isfinite(element) || (lower <= element && element <= upper)) continue;
      disagree(fmt::format(R"(at an input of the region, element {} of "{}" is {:.9g} in the one, and {:.9g} in the )"
                           "other",
                           i, value.name, layers_[id].centres[index], element));
    }
  }

  void adopt(LayerId id, const Layer::Value& value, const Tensor& tensor) {
    std::size_t index = value.offset;
    for (const double element : tensor.to_reals()) layers_[id].set(index++, element, 0);
  }

 private:
  void enclose(const layer::Input& /*input*/, Balls& balls) const {
    for (std::size_t i = 0; i < point_.size(); ++i) balls.set(i, point_[i], 0);
  }

  void enclose(const layer::Affine& affine, Balls& balls) const {
    std::ranges::copy(affine.bias, balls.centres.begin());
    std::vector<double> sizes(std::from_range,
                              balls.centres | std::views::transform([](double bias) { return std::abs(bias); }));
    for (const auto& [source, map] : affine.terms) {
      const Balls& from = layers_[source];
      add_ball_product(map, {.from_centre = from.centres.data(),
                             .from_radius = from.radii.data(),
                             .to_centre = balls.centres.data(),
                             .to_radius = balls.radii.data()});
      const auto magnitude = [](double centre, double radius) { return std::abs(centre) + radius; };
      add_magnitudes(map, std::vector(std::from_range, std::views::zip_transform(magnitude, from.centres, from.radii)),
                     sizes);
    }
    const double share = tolerance + affine.relative_error + affine.rounding.relative;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const double noise = affine.noise.empty() ? 0 : affine.noise[i];
      const double error = sizes[i] < affine.rounding.ceiling ? (share * (sizes[i] + noise)) + least_error : infinity;
      balls.set(i, balls.centres[i], balls.radii[i] + noise + error);
    }
  }

  void enclose(const layer::Activation& activation, Balls& balls) const {
    const CurveRule& rule = rule_of(activation.curve);
    for (std::size_t i = 0; i < balls.centres.size(); ++i) {
      const Interval z = layers_[activation.source].widened(i);
      // A formula such as `log(1 + exp(z))` errs by a fraction of one, however small its result.
      const double scale = rule.parameter_count == 1 ? std::max(1.0, std::abs(activation.parameters[i])) : 1;
      balls.set(i, std::isfinite(z.upper - z.lower) ? curve_of(activation, i).range(z) : Interval{},
                rule.kind == CurveKind::smooth ? tolerance * scale : 0);
    }
  }

  void enclose(const layer::Product& product, Balls& balls) const {
    for (std::size_t i = 0; const auto& [x, y] : product.factors) {
      const Interval left = layers_[x.layer].widened(x.index);
      const Interval right = layers_[y.layer].widened(y.index);
      balls.set(i++, std::isfinite(magnitude_of(left) * magnitude_of(right)) ? product_range(left, right) : Interval{});
    }
  }

  // It is the evaluator's own work, in the model's own types.
  static void enclose(const layer::Opaque& /*opaque*/, Balls& balls) { std::ranges::fill(balls.radii, infinity); }

  const Network& network_;
  std::span<const double> point_;
  std::vector<Balls> layers_;
};

/// The graph as it was lowered: inlined, and with the constants that lowering takes in the model's own types.
Graph with_constants_as_lowered(const Graph& graph, Arithmetic arithmetic, const std::vector<Data>& inputs) {
  using lowering::Treatment;
  const lowering::Plan plan = lowering::make_plan(graph, arithmetic);
  std::vector<ValueId> folded;
  for (const auto& [node, treatment] : std::views::zip(plan.graph.nodes(), plan.treatments)) {
    if (treatment == Treatment::known || treatment == Treatment::fold_exactly) folded.append_range(node.outputs);
  }
  if (folded.empty()) return plan.graph;
  const std::map<ValueId, Data> constants(
      std::from_range, std::views::zip(folded, Evaluator(plan.graph, {.results = folded, .threads = 1}).run(inputs)));
  const auto rewrite = [&](Builder& builder, const Graph& owner, const Node& node, const Values& /*copies*/) {
    const bool is_in_a_body = owner.nodes().data() != plan.graph.nodes().data();
    if (is_in_a_body || !constants.contains(node.outputs.front())) return std::optional<Values>();
    Values results;
    for (const ValueId result : node.outputs) results.push_back(builder.constant(constants.at(result).tensor()));
    return std::optional(results);
  };
  return rewritten(plan.graph, fold_constants, {.drop_unused = true, .rewrite = rewrite});
}

bool agree_in_float64(const Graph& graph, const Network& network, std::span<const double> lowered,
                      const std::vector<Data>& inputs, const std::stop_token& stop) {
  if (precision_for(network) != Precision::float64) return false;
  Evaluator evaluator(graph, {.precision = Precision::float64, .threads = 1, .stop = stop});
  const std::optional<std::vector<Data>> outputs = try_to_run(evaluator, inputs);
  return outputs && outputs_agree(network, lowered, *outputs);
}

/// What the evaluator computes at one point.
struct Trace {
  std::vector<Data> outputs;
  /// Nothing for a name that several values have, as those of two compared models may.
  std::map<std::string, std::optional<Tensor>> by_name;
};

/// Nothing where the model leaves the real numbers. A mask's minus infinity does not count.
std::optional<Trace> trace(const Graph& graph, const Network& network, const std::vector<Data>& inputs,
                           const std::stop_token& stop) {
  const Graph reference = with_constants_as_lowered(graph, network.arithmetic(), inputs);
  std::vector<ValueId> values = reference.output_values();
  for (const auto& [node, needed] : std::views::zip(reference.nodes(), reference.needed_for(values))) {
    if (needed && !node.op.is<op::Constant>()) values.append_range(node.outputs);
  }
  Evaluator evaluator(reference, {.results = values, .precision = precision_for(network), .threads = 1, .stop = stop});
  const std::optional<std::vector<Data>> results = try_to_run(evaluator, inputs);
  if (!results) return {};
  Trace found{.outputs = {std::from_range, *results | std::views::take(reference.outputs().size())}};
  for (const auto& [value, data] : std::views::zip(values, *results) | std::views::drop(found.outputs.size())) {
    if (!data.is_tensor()) continue;
    const Tensor& tensor = data.tensor();
    if (is_float(tensor.element_type()) &&
        !std::ranges::all_of(tensor.to_reals(), [](double element) { return element < infinity; })) {
      return {};
    }
    for (const std::string& name : reference[value].names) found.by_name.try_emplace(name, tensor);
  }
  std::map<std::string_view, const ValueInfo*> owners;
  for (const ValueInfo& value : reference.values()) {
    for (const std::string& name : value.names) {
      if (owners.try_emplace(name, &value).first->second != &value) found.by_name[name].reset();
    }
  }
  return found;
}

void check_layer_by_layer(const Network& network, std::span<const double> point, const Trace& evaluated) {
  const auto tensor_of = [&](const Layer::Value& value) {
    const auto found = evaluated.by_name.find(value.name);
    return found == evaluated.by_name.end() ? std::nullopt : found->second;
  };
  Encloser encloser(network, point);
  for (LayerId id = 0; id < network.layers().size(); ++id) {
    encloser.add_layer();
    for (const Layer::Value& value : network[id].values) {
      if (const std::optional<Tensor> tensor = tensor_of(value)) encloser.check(id, value, *tensor);
    }
    for (const Layer::Value& value : network[id].values) {
      if (const std::optional<Tensor> tensor = tensor_of(value)) encloser.adopt(id, value, *tensor);
    }
  }
  if (network.output_values().size() != evaluated.outputs.size()) disagree("they differ in their number of outputs");
  for (const auto& [value, data] : std::views::zip(network.output_values(), evaluated.outputs)) {
    encloser.check(network.output(), value, data.tensor());
  }
}

std::size_t count_points(const Graph& graph) {
  Dim work = 1;
  for (const Node& node : graph.nodes()) work = work + node.multiply_adds + graph.type(node.outputs.front()).size();
  const std::int64_t affordable = work_for_all_points / work.number().value_or(work_for_all_points);
  return std::clamp<std::size_t>(affordable, 1, most_points);
}

}  // namespace

void cross_check(const Graph& graph, const Network& network, const Query& query, const std::stop_token& stop) {
  if (query.regions.empty() || stop.stop_requested()) return;
  std::optional<Evaluator> evaluator;
  std::minstd_rand random;  // NOLINT(cert-msc51-cpp, bugprone-random-generator-seed): the same points each time
  for (std::size_t count = count_points(graph); count > 0; --count) {
    std::vector<double> point;
    for (const InputRange& range : query.regions[random() % query.regions.size()].box) {
      const double share = static_cast<double>(random()) / std::minstd_rand::modulus;
      point.push_back(std::lerp(range.lower.rounded_down(), range.upper.rounded_up(), share));
    }
    // Whoever asked says that the query does not fit.
    if (point.size() != network.input_size() || input_types(graph).size() != point.size()) return;
    const std::vector<Data> inputs = to_tensors(graph, point);
    point = reals_of(inputs);
    if (!evaluator) evaluator.emplace(graph, EvaluatorOptions{.threads = 1, .stop = stop});
    std::optional<std::vector<Data>> outputs = try_to_run(*evaluator, inputs);
    if (!outputs || stop.stop_requested()) continue;
    if (count == 1) evaluator.reset();
    const std::vector<double> lowered = outputs_at(network, point);
    if (outputs_agree(network, lowered, *outputs) || agree_in_float64(graph, network, lowered, inputs, stop)) continue;
    if (stop.stop_requested()) return;
    if (const std::optional<Trace> evaluated = trace(graph, network, inputs, stop)) {
      check_layer_by_layer(network, point, *evaluated);
    }
  }
}

}  // namespace nir::verifier
