#include "src/eval/channels_last.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <utility>

#include <nir/ops/activation.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/convolution.hpp>
#include <nir/ops/movement.hpp>
#include <nir/ops/normalization.hpp>
#include <nir/ops/pooling.hpp>
#include <nir/ops/quantized.hpp>
#include <nir/ops/quantized_microsoft.hpp>
#include <nir/ops/unary.hpp>

#include "src/eval/compute/channels_last_convolver.hpp"
#include "src/vectors/dispatch.hpp"

namespace nir {
namespace {

constexpr std::int64_t most_taps_in_groups = 128;

template <class... Structs>
bool is_any_of(const Op& op) {
  return (op.is<Structs>() || ...);
}

enum class Role : std::uint8_t {
  none,
  convolution,  // which is faster with its result's channels last, whatever its input's order
  follower,     // whose result has the order of its operands
};

class Chooser {
 public:
  Chooser(const Graph& graph, const std::vector<bool>& is_constant) : graph_(graph), is_constant_(is_constant) {}

  Role role_of(const Node& node) const {
    if (node.outputs.size() != 1) return Role::none;
    if (node.op.is<op::QLinearConv>()) return is_constant_[node.inputs[3].index] ? Role::convolution : Role::none;
    if (const auto* conv = node.op.as<op::Conv>()) return role_of_convolution(node, conv->group);
    if (const auto* conv = node.op.as<op::microsoft::FusedConv>()) return role_of_convolution(node, conv->group);
    const auto& shape = graph_.type(node.outputs.front()).shape;
    return shape && shape->size() > 2 && follows(node) ? Role::follower : Role::none;
  }

 private:
  // The filters must fill a vector.
  Role role_of_convolution(const Node& node, std::int64_t groups) const {
    const Type& weights = graph_.type(node.inputs[1]);
    const std::optional<Extents> extents = weights.extents();
    if (!is_constant_[node.inputs[1].index] || weights.element != ElementType::float32 || !extents ||
        element_count(*extents) == 0) {
      return Role::none;
    }
    // A band holds the grids of all groups at once, and at worst one for each tap.
    if (groups > 1 && element_count(std::span(*extents).subspan(2)) > most_taps_in_groups) return Role::none;
    const std::int64_t filters =
        extents->front() / (ChannelsLastConvolver::is_depthwise(groups, *extents) ? 1 : groups);
    return std::cmp_greater_equal(filters, widest_vector_bytes() / sizeof(float)) ? Role::convolution : Role::none;
  }

  bool follows(const Node& node) const {
    using namespace op;
    if (is_any_of<Add, Sub, Mul, Div, Sum, Min, Max, PRelu, microsoft::QLinearAdd, microsoft::QLinearMul, MaxPool,
                  AveragePool, Concat>(node.op)) {
      return true;
    }
    const auto parameters = node.inputs | std::views::drop(1);
    if (!std::ranges::all_of(parameters, [&](ValueId operand) { return !operand || is_constant_[operand.index]; })) {
      return false;
    }
    if (const auto* normalization = node.op.as<BatchNormalization>()) return !normalization->training_mode;
    // These kernels need not know the order.
    const auto is_one_number = [&](ValueId operand) {
      const std::optional<Extents> extents = operand ? graph_.type(operand).extents() : Extents();
      return extents && element_count(*extents) == 1;
    };
    return is_any_of<Relu, LeakyRelu, Clip, Sigmoid, HardSigmoid, HardSwish, Swish, Mish, Elu, Gelu, Tanh,
                     QuantizeLinear, DequantizeLinear, microsoft::QLinearSigmoid, microsoft::QLinearLeakyRelu>(
               node.op) &&
           std::ranges::all_of(parameters, is_one_number);
  }

  const Graph& graph_;
  const std::vector<bool>& is_constant_;
};

}  // namespace

std::vector<bool> choose_channels_last(const Graph& graph, std::span<const Node* const> nodes,
                                       const std::vector<bool>& is_constant, const std::vector<bool>& must_stay) {
  const Chooser chooser(graph, is_constant);
  std::vector<Role> roles(nodes.size());
  std::vector<bool> leads_to_convolution(must_stay.size());
  for (std::size_t index = nodes.size(); index-- > 0;) {
    const Node& node = *nodes[index];
    const std::size_t result = node.outputs.front().index;
    roles[index] = must_stay[result] ? Role::none : chooser.role_of(node);
    if (roles[index] == Role::follower && !leads_to_convolution[result]) roles[index] = Role::none;
    for (const ValueId operand : node.inputs) {
      if (operand && roles[index] != Role::none) leads_to_convolution[operand.index] = true;
    }
  }
  std::vector<bool> chosen(must_stay.size());
  for (const auto [node, role] : std::views::zip(nodes, roles)) {
    const std::size_t result = node->outputs.front().index;
    const bool reads_one = std::ranges::any_of(node->inputs, [&](ValueId read) { return read && chosen[read.index]; });
    chosen[result] = (role != Role::none && reads_one) || (role == Role::convolution && leads_to_convolution[result]);
  }
  return chosen;
}

}  // namespace nir
