#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>
#include <set>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/network.hpp>

#include "src/verify/network/curves.hpp"
#include "src/verify/network/traversal.hpp"
#include "src/verify/network/vector_products.hpp"
#include "src/verify/network/well_formed.hpp"

namespace nir {
namespace {

void require(bool holds, std::string_view rule) {
  if (!holds) throw Error(Failure::usage, "malformed-layer", std::string(rule));
}

void require_count(std::string_view what, std::size_t actual, std::size_t expected) {
  if (actual != expected) require(false, fmt::format("{} must be {}, but is {}", what, expected, actual));
}

std::size_t rows_of(const DenseMap& map) { return map.rows; }
std::size_t rows_of(const SparseMap& map) { return map.row_starts.size() - 1; }
std::size_t rows_of(const ConvolutionMap& map) {
  return map.batch * map.output_channels * map.height.output * map.width.output;
}

std::size_t columns_of(const auto& map) { return map.columns; }
std::size_t columns_of(const ConvolutionMap& map) {
  return map.batch * map.input_channels * map.height.input * map.width.input;
}

/// So that sizes and positions cannot wrap around.
void require_small_product(std::initializer_list<std::size_t> factors) {
  constexpr double limit = 0x1p60;
  double product = 1;
  for (const std::size_t factor : factors) product *= static_cast<double>(std::max<std::size_t>(factor, 1));
  require(product < limit, "a map is too large");
}

void check(const DenseMap& map) {
  require_small_product({map.rows, map.columns});
  require_count("a dense map's number of weights", map.weights.size(), map.rows * map.columns);
}

void check(const SparseMap& map) {
  require(!map.row_starts.empty() && std::ranges::is_sorted(map.row_starts), "a sparse map's rows must be in order");
  require_count("the end of a sparse map's last row", map.row_starts.back(), map.entries.size());
  require(std::ranges::all_of(map.entries, [&](const SparseMap::Entry& entry) { return entry.column < map.columns; }),
          "a sparse map's entries must lie within its columns");
}

void check(const ConvolutionMap& map) {
  require(map.groups > 0 && map.input_channels % map.groups == 0 && map.output_channels % map.groups == 0,
          "a convolution's groups must divide its channels");
  for (const ConvolutionMap::Axis& axis : {map.height, map.width}) {
    require(axis.spread > 0, "a convolution's spread must be at least one");
    require(axis.kernel > 0 && axis.stride > 0 && axis.dilation > 0,
            "a convolution's kernel, stride and dilation must be at least one");
    require_small_product({axis.input, axis.spread});
    require_small_product({axis.output, axis.stride});
    require_small_product({axis.kernel, axis.dilation});
    require_small_product({axis.padding});
  }
  require_small_product({map.batch, map.input_channels, map.height.input, map.width.input});
  require_small_product({map.batch, map.output_channels, map.height.output, map.width.output});
  require_small_product({map.output_channels, map.input_channels, map.height.kernel, map.width.kernel});
  require_count("a convolution's number of weights", map.weights.size(),
                map.output_channels * (map.input_channels / map.groups) * map.height.kernel * map.width.kernel);
}

void check(const layer::Affine::Rounding& rounding) {
  require(rounding.relative >= 0 && rounding.relative <= 1 && rounding.ceiling > 0,
          "a rounding must be from 0 to 1, and its ceiling positive");
}

void check(const Layer::Value& value, const Layer& layer) {
  require(value.offset <= layer.size && value.size() <= layer.size - value.offset, "a value must lie within its layer");
}

using Values = std::vector<std::vector<double>>;

std::vector<double> compute(const layer::Affine& affine, std::size_t size, const Values& values) {
  std::vector<double> result = affine.bias;
  result.resize(size);
  for (const auto& term : affine.terms) verifier::add_product(term.map, values[term.source], result);
  return result;
}

std::vector<double> compute(const layer::Activation& activation, std::size_t size, const Values& values) {
  std::vector<double> result = values[activation.source];
  if (activation.curve == Curve::relu) {
    for (double& value : result) value = value < 0 ? 0 : value;
    return result;
  }
  for (std::size_t i = 0; i < size; ++i) result[i] = curve_of(activation, i).value(result[i]);
  return result;
}

std::vector<double> compute(const layer::Product& product, std::size_t /*size*/, const Values& values) {
  std::vector<double> result;
  for (const auto& [x, y] : product.factors) result.push_back(values[x.layer][x.index] * values[y.layer][y.index]);
  return result;
}

std::vector<double> compute(const layer::Opaque& opaque, std::size_t size, const Values& values) {
  std::vector<double> arguments;
  for (const LayerElement& place : opaque.arguments) arguments.push_back(values[place.layer][place.index]);
  std::vector<double> result =
      opaque.run(arguments, arguments).value_or(std::vector(size, std::numeric_limits<double>::quiet_NaN()));
  require_count("the number of an opaque layer's results", result.size(), size);
  return result;
}

std::vector<double> compute(const layer::Input& /*input*/, std::size_t /*size*/, const Values& values) {
  return values[Network::input];
}

void check(std::span<const LayerElement> places, std::span<const Layer> layers) {
  for (const LayerElement& place : places) {
    require(place.layer < layers.size(), "a layer's source must come before it");
    require(place.index < layers[place.layer].size, "an element must lie within its layer");
  }
}

}  // namespace

void require_well_formed(const LinearMap& map) {
  std::visit([](const auto& kind) { check(kind); }, map);
}

void require_parameters(const layer::Activation& activation, std::size_t size) {
  const CurveRule& rule = rule_of(activation.curve);
  require_count(fmt::format("the number of parameters of {}", rule.name), activation.parameters.size(),
                rule.parameter_count * size);
}

void require_ranges(const Box& box, std::size_t size, std::string_view thing) {
  if (box.lower.size() != size || box.upper.size() != size) {
    throw Error(Failure::usage, "query-mismatch",
                fmt::format("the box has {} lower and {} upper bounds, but there are {} {}s", box.lower.size(),
                            box.upper.size(), size, thing));
  }
  for (std::size_t i = 0; i < size; ++i) {
    if (box.lower[i] <= box.upper[i]) continue;
    throw Error(Failure::usage, "empty-box",
                fmt::format("{} {} has no value from {} to {}", thing, i, box.lower[i], box.upper[i]));
  }
}

SparseMap SparseMap::diagonal(std::span<const double> weights) {
  SparseMap map{.columns = weights.size()};
  for (const double weight : weights) {
    map.entries.push_back({.column = map.entries.size(), .weight = weight});
    map.end_row();
  }
  return map;
}

SparseMap SparseMap::identity(std::size_t size, double scale) { return diagonal(std::vector<double>(size, scale)); }

std::size_t row_count(const LinearMap& map) {
  return std::visit([](const auto& kind) { return rows_of(kind); }, map);
}

std::size_t column_count(const LinearMap& map) {
  return std::visit([](const auto& kind) { return columns_of(kind); }, map);
}

std::size_t Layer::Value::size() const {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<std::size_t>{});
}

std::vector<LayerId> sources_of(const Layer& layer) {
  std::set<LayerId> sources;
  if (const auto* affine = std::get_if<layer::Affine>(&layer.operation)) {
    for (const auto& term : affine->terms) sources.insert(term.source);
  } else if (const auto* activation = std::get_if<layer::Activation>(&layer.operation)) {
    sources.insert(activation->source);
  } else if (const auto* product = std::get_if<layer::Product>(&layer.operation)) {
    for (const auto& [x, y] : product->factors) sources.insert({x.layer, y.layer});
  } else if (const auto* opaque = std::get_if<layer::Opaque>(&layer.operation)) {
    for (const LayerElement& place : opaque->arguments) sources.insert(place.layer);
  }
  return {sources.begin(), sources.end()};
}

Network::Network(std::size_t input_size, Arithmetic arithmetic)
    : arithmetic_(arithmetic), layers_(std::make_shared<std::vector<Layer>>(1, Layer{.size = input_size})) {}

std::vector<Layer>& Network::unshared_layers() {
  if (layers_.use_count() > 1) layers_ = std::make_shared<std::vector<Layer>>(*layers_);
  return *layers_;
}

LayerId Network::append(Layer layer) {
  unshared_layers().push_back(std::move(layer));
  return layers().size() - 1;
}

LayerId Network::add(std::size_t size, layer::Affine affine) {
  for (const auto& term : affine.terms) {
    require(term.source < layers().size(), "a layer's source must come before it");
    require_well_formed(term.map);
    require_count("a map's number of rows", row_count(term.map), size);
    require_count("a map's number of columns", column_count(term.map), layers()[term.source].size);
  }
  if (!affine.bias.empty()) require_count("the size of a bias", affine.bias.size(), size);
  if (!affine.divisors.empty()) {
    require_count("the number of divisors", affine.divisors.size(), size);
    require(affine.bias.empty(), "a layer with divisors must have no bias");
  }
  check(affine.rounding);
  if (!affine.noise.empty()) require_count("the size of a layer's noise", affine.noise.size(), size);
  require(std::ranges::none_of(affine.noise, [](double noise) { return noise < 0; }), "noise must not be negative");
  require(affine.relative_error >= 0 && affine.relative_error < 1, "a relative error must be at least 0 and below 1");
  return append({.size = size, .operation = std::move(affine)});
}

LayerId Network::add(layer::Activation activation) {
  require(activation.source < layers().size(), "a layer's source must come before it");
  const std::size_t size = layers()[activation.source].size;
  require_parameters(activation, size);
  return append({.size = size, .operation = std::move(activation)});
}

LayerId Network::add(layer::Product product) {
  for (const auto& pair : product.factors) check(pair, layers());
  const std::size_t size = product.factors.size();
  return append({.size = size, .operation = std::move(product)});
}

LayerId Network::add(std::size_t size, layer::Opaque opaque) {
  check(opaque.arguments, layers());
  require(opaque.run != nullptr, "an opaque layer must have a function to run");
  return append({.size = size, .operation = std::move(opaque)});
}

layer::Affine& Network::affine_at(LayerId id) {
  auto* affine = id < layers().size() ? std::get_if<layer::Affine>(&unshared_layers()[id].operation) : nullptr;
  require(affine != nullptr, "only an affine layer can have noise or rounding");
  return *affine;
}

void Network::add_noise(LayerId id, std::span<const double> noise) {
  std::vector<double>& total = affine_at(id).noise;
  require_count("the size of a layer's noise", noise.size(), layers()[id].size);
  require(std::ranges::none_of(noise, [](double amount) { return amount < 0; }), "noise must not be negative");
  total.resize(noise.size());
  std::ranges::transform(total, noise, total.begin(), std::plus());
}

void Network::set_origin(LayerId id, Layer::Origin origin) { unshared_layers().at(id).origin = std::move(origin); }

void Network::set_rounding(LayerId id, layer::Affine::Rounding rounding) {
  check(rounding);
  affine_at(id).rounding = rounding;
}

void Network::name(LayerId id, Layer::Value value) {
  require(id < layers().size(), "a named layer must exist");
  check(value, layers()[id]);
  unshared_layers()[id].values.push_back(std::move(value));
}

void Network::set_output(LayerId id, std::vector<Layer::Value> values) {
  require(id < layers().size(), "the output layer must exist");
  for (const Layer::Value& value : values) check(value, layers()[id]);
  output_ = id;
  output_values_ = std::move(values);
}

Values Network::evaluate(std::span<const double> point) const {
  require_count("the size of a network's input", point.size(), input_size());
  Values values(layers().size());
  values[input].assign_range(point);
  for (LayerId id = 1; id < layers().size(); ++id) {
    values[id] =
        std::visit([&](const auto& kind) { return compute(kind, layers()[id].size, values); }, layers()[id].operation);
  }
  return values;
}

std::vector<double> verifier::outputs_at(const Network& network, std::span<const double> point) {
  require_count("the size of a network's input", point.size(), network.input_size());
  const std::vector<LayerId> last = last_readers(network);
  Values values(last.size());
  values[Network::input].assign_range(point);
  for (LayerId id = 1; id <= network.output(); ++id) {
    if (last[id] == 0) continue;
    const Layer& layer = network[id];
    values[id] = std::visit([&](const auto& kind) { return compute(kind, layer.size, values); }, layer.operation);
    for (const LayerId source : sources_of(layer)) {
      if (last[source] == id) values[source] = std::vector<double>();
    }
  }
  return std::move(values[network.output()]);
}

}  // namespace nir
