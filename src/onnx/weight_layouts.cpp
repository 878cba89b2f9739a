#include "src/onnx/weight_layouts.hpp"

#include <algorithm>
#include <cstddef>
#include <vector>

#include "nir/contrib/contrib.hpp"

namespace nir::onnx {
namespace {

constexpr std::int64_t narrow_block = 8;
constexpr std::int64_t wide_block = 16;

}  // namespace

std::map<std::string_view, std::int64_t> packed_tensors(const proto::GraphProto& graph) {
  std::map<std::string_view, std::int64_t> packed;
  for (const proto::NodeProto& node : graph.node()) {
    if (node.domain() != contrib::microsoft_domain) continue;
    std::vector<Attribute> integers;
    for (const proto::AttributeProto& attribute : node.attribute()) {
      integers.emplace_back(attribute.name(), attribute.i());
    }
    for (std::size_t operand = 0; const std::string& name : node.input()) {
      const std::int64_t count = contrib::weights_per_byte(node.domain(), node.op_type(), operand++, integers);
      if (count > 1) packed.emplace(name, count);
    }
  }
  return packed;
}

std::optional<std::int64_t> evident_channel_block(const proto::GraphProto& graph) {
  const auto is_blocked = [](const proto::NodeProto& node) { return node.domain() == contrib::nchwc_domain; };
  if (std::ranges::none_of(graph.node(), is_blocked)) return std::nullopt;
  // The filters of each weight, and then of each convolution's result.
  std::map<std::string_view, std::int64_t> filters;
  for (const proto::TensorProto& weight : graph.initializer()) {
    if (weight.dims_size() == 4 && weight.dims(0) > 0) filters.emplace(weight.name(), weight.dims(0));
  }
  std::optional<std::int64_t> block;
  for (const proto::NodeProto& node : graph.node()) {
    const int source = node.op_type() == "Conv" ? 1 : 0;
    if (!is_blocked(node) || node.input_size() <= source || node.output().empty()) continue;
    const auto known = filters.find(node.input(source));
    if (known == filters.end() || node.op_type() == "ReorderInput") continue;
    if (known->second % wide_block != 0) return narrow_block;
    const auto kept = std::ranges::find(node.attribute(), "channels", &proto::AttributeProto::name);
    if (kept == node.attribute().end()) {
      filters.emplace(node.output(0), known->second);
    } else if (kept->i() <= known->second - narrow_block) {
      block = wide_block;
    }
  }
  return block;
}

std::int64_t native_channel_block() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512f") ? wide_block : narrow_block;
#else
  return wide_block;
#endif
}

}  // namespace nir::onnx
