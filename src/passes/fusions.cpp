// Rewrites that are exact over the reals, but round differently.
#include <algorithm>
#include <cmath>
#include <functional>

#include <nir/ops/binary.hpp>
#include <nir/ops/convolution.hpp>
#include <nir/ops/linear.hpp>
#include <nir/ops/normalization.hpp>

#include "src/passes/site.hpp"

namespace nir::passes {
namespace {

// Narrower floats would round visibly.
bool may_fuse(const Site& site) {
  const ElementType element = site.result_type().element;
  return site.may_round && (element == ElementType::float32 || element == ElementType::float64);
}

bool is_matrix(Value value) { return value.type().shape.transform(&Dims::size) == 2UZ; }

// `factor * x + shift`, for each channel.
struct ChannelMap {
  std::vector<double> factor;
  std::vector<double> shift;
};

std::optional<ChannelMap> channel_map(const op::BatchNormalization& normalization, const Values& operands) {
  std::vector<std::vector<double>> parameters;
  for (const Value operand : std::span(operands).subspan(1)) {
    const std::optional<Tensor> tensor = stored_tensor(operand);
    if (!tensor || tensor->rank() != 1) return std::nullopt;
    parameters.push_back(tensor->to_reals());
  }
  ChannelMap map{.factor = parameters[0], .shift = parameters[1]};
  for (std::size_t channel = 0; channel < map.factor.size(); ++channel) {
    map.factor[channel] /= std::sqrt(parameters[3].at(channel) + normalization.epsilon);
    map.shift.at(channel) -= parameters[2].at(channel) * map.factor[channel];
  }
  return map;
}

// From a weight's position to the output channel that it feeds.
using ChannelOf = std::function<std::int64_t(std::int64_t)>;

ChannelOf output_channels(const Op& op, const Tensor& weights) {
  if (weights.rank() < 2 || weights.size() == 0) return {};
  const std::int64_t rows = weights.extents()[0];
  const std::int64_t columns = weights.extents()[1];
  const std::int64_t row_size = weights.size() / rows;
  const ChannelOf by_row = [=](std::int64_t position) { return position / row_size; };
  const ChannelOf by_column = [=](std::int64_t position) { return position % columns; };
  return op.match([&](const op::Conv&) { return ChannelOf(by_row); },
                  [&](const op::Gemm& gemm) { return gemm.trans_b ? by_row : by_column; },
                  [&](const op::ConvTranspose& conv) -> ChannelOf {
                    return [=, rows_per_group = rows / conv.group](std::int64_t position) {
                      const std::int64_t group = position / row_size / rows_per_group;
                      return group * columns + position % row_size / (row_size / columns);
                    };
                  },
                  [](const Op&) { return ChannelOf(); });
}

// One for each channel, or nothing if the bias also varies in some other way.
std::optional<std::vector<double>> channel_biases(const Producer& layer, std::size_t channels) {
  if (layer.operands.size() < 3) return std::vector<double>(channels);
  const std::optional<Tensor> bias = stored_tensor(layer.operands[2]);
  if (!bias || (bias->rank() > 1 && bias->extents()[0] != 1)) return std::nullopt;
  std::vector<double> biases = bias->to_reals();
  if (biases.size() == 1) biases.resize(channels, double{biases.front()});
  return biases.size() == channels ? std::optional(biases) : std::nullopt;
}

std::optional<Tensor> if_finite(const Tensor& tensor) {
  return std::ranges::all_of(tensor.to_reals(), [](double x) { return std::isfinite(x); }) ? std::optional(tensor)
                                                                                           : std::nullopt;
}

}  // namespace

Replacement fuse_matmul_and_add(const Site& site) {
  if (!site.node.op.is<op::Add>() || !may_fuse(site)) return {};
  for (const std::size_t side : {0UZ, 1UZ}) {
    const std::optional<Producer> product = site.absorbable(side);
    if (!product || !product->op.is<op::MatMul>() || !std::ranges::all_of(product->operands, is_matrix)) continue;
    // Add broadcasts both ways, and Gemm only its bias.
    const Dims dims = site.operands[side].type().shape.value_or(Dims(2));
    const Value bias = site.operands[1 - side];
    const Shape bias_dims = bias.type().shape;
    const auto fits = [](const Dim& from, const Dim& to) { return from == 1 || certainly_equal(from, to); };
    if (!bias_dims || bias_dims->size() > 2 ||
        !std::equal(bias_dims->rbegin(), bias_dims->rend(), dims.rbegin(), fits)) {
      continue;
    }
    return Values{site.builder.add(op::Gemm{}, {product->operands[0], product->operands[1], bias}, product->name)};
  }
  return {};
}

Replacement fold_batch_normalization(const Site& site) {
  const auto* normalization = site.node.op.as<op::BatchNormalization>();
  if (!normalization || normalization->training_mode || !may_fuse(site)) return {};
  std::optional<Producer> layer = site.absorbable(0);
  if (!layer || layer->operands.size() < 2) return {};
  if (layer->op.is<op::MatMul>() && std::ranges::all_of(layer->operands, is_matrix)) layer->op = op::Gemm{};
  const std::optional<Tensor> weights = stored_tensor(layer->operands[1]);
  const bool shares_weights = site.users[site.graph.producer(site.node.inputs[0]).inputs[1].index] > 1;
  const ChannelOf channel_of = weights && !shares_weights ? output_channels(layer->op, *weights) : ChannelOf();
  const std::optional<ChannelMap> map = channel_of ? channel_map(*normalization, site.operands) : std::nullopt;
  std::optional<std::vector<double>> biases = map ? channel_biases(*layer, map->factor.size()) : std::nullopt;
  if (!biases) return {};

  if (const auto* gemm = layer->op.as<op::Gemm>()) {
    for (double& bias : *biases) bias *= gemm->beta;
    layer->op = op::Gemm{.alpha = gemm->alpha, .trans_a = gemm->trans_a, .trans_b = gemm->trans_b};
  }
  for (std::size_t i = 0; i < biases->size(); ++i) (*biases)[i] = (*biases)[i] * map->factor[i] + map->shift[i];
  std::vector<double> scaled = weights->to_reals();
  for (std::int64_t i = 0; double& weight : scaled) weight *= map->factor.at(static_cast<std::size_t>(channel_of(i++)));

  const ElementType element = weights->element_type();
  const std::optional<Tensor> new_weights = if_finite(Tensor::of(weights->extents(), scaled).as(element));
  const std::optional<Tensor> new_biases = if_finite(Tensor::list(*biases).as(element));
  if (!new_weights || !new_biases) return {};
  const Values operands{layer->operands[0], site.builder.constant(*new_weights), site.builder.constant(*new_biases)};
  return Values{site.builder.add(layer->op, operands, layer->name)};
}

}  // namespace nir::passes
