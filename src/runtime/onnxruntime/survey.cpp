#include "src/runtime/onnxruntime/survey.hpp"

#include <algorithm>
#include <ranges>

#include <nir/ops.hpp>

namespace nir::runtime::ort {
namespace {

bool may_have_one_shape(const Type& a, const Type& b) {
  if (!a.shape || !b.shape) return true;
  return std::ranges::equal(*a.shape, *b.shape, std::not_fn(certainly_different));
}

bool stops_transposes(const Node& node) {
  return is_any_of<op::MatMul, op::Gemm, op::Conv, op::ConvTranspose, op::Flatten, op::Shape, op::LayerNormalization,
                   op::LSTM, op::GRU, op::RNN>(node);
}

}  // namespace

bool carries_quantizers(const Node& node) {
  const int opset = node.provenance.opset;
  if (node.op.is<op::MaxPool>()) return opset == 0 || opset >= 12;
  // The reader puts a Flatten before a Softmax of an old opset.
  if (node.op.is<op::Flatten>()) return opset == 0;
  return is_any_of<op::Reshape, op::Transpose, op::Squeeze, op::Unsqueeze, op::Slice>(node);
}

const Tensor* Survey::constant(ValueId value) const {
  if (!value) return nullptr;
  const std::optional<Tensor>& known = graph_[value].constant;
  return known ? &*known : nullptr;
}

std::optional<double> Survey::scalar(ValueId value) const {
  const Tensor* tensor = constant(value);
  if (tensor == nullptr || tensor->size() != 1) return {};
  if (!is_float(tensor->element_type()) && !is_integer(tensor->element_type())) return {};
  return tensor->to_reals().front();
}

std::optional<std::size_t> Survey::rank(ValueId value) const { return graph_.type(value).shape.transform(&Dims::size); }

const Node* Survey::only_reader(ValueId value) const {
  return readers(value).size() == 1 && !is_output(value) ? readers(value).front() : nullptr;
}

bool Survey::is_as_in_file(const Node& node) const {
  const auto is_overridable = [&](ValueId value) { return graph_.producer(value).provenance.is_overridable; };
  // Each reader gets a dequantizer of its own in any case.
  const bool is_repeated = node.provenance.is_repeated && !node.op.is<op::DequantizeLinear>();
  return node.provenance.opset != 0 && !is_repeated && std::ranges::none_of(node.uses(), is_overridable);
}

ValueId Survey::handed_on(const Node& node) const {
  const Type& result = graph_.type(node.outputs.front());
  if (is_any_of<op::Add, op::Sub, op::Mul, op::Div>(node)) {
    const float neutral = is_any_of<op::Mul, op::Div>(node) ? 1 : 0;
    const auto is_idle = [&](std::size_t side) {
      const std::optional<double> number = scalar(node.inputs[side]);
      return number && static_cast<float>(*number) == neutral && rank(node.inputs[1 - side]) == rank(node.outputs[0]) &&
             !graph_.producer(node.inputs[side]).op.is<op::DequantizeLinear>();
    };
    if (is_idle(1)) return node.inputs[0];
    return is_any_of<op::Add, op::Mul>(node) && is_idle(0) ? node.inputs[1] : ValueId();
  }
  const bool is_idle =
      is_any_of<op::Identity, op::Dropout>(node) ||
      (is_any_of<op::Cast, op::CastLike>(node) && graph_.type(node.inputs[0]).element == result.element) ||
      (is_any_of<op::Expand, op::Slice>(node) && may_have_one_shape(graph_.type(node.inputs[0]), result));
  return is_idle ? node.inputs[0] : ValueId();
}

bool Survey::may_transpose(const Node& node) const {
  if (node.op.is<op::Transpose>()) return varies(node.outputs.front());
  return node.op.is<op::Reshape>() && may_be_transposed(node.inputs.front()) &&
         rank(node.inputs.front()) == rank(node.outputs.front());
}

std::size_t Survey::transposing_nodes() const {
  if (!transposing_nodes_) {
    transposing_nodes_ = std::ranges::count_if(graph_.nodes(), [&](const Node& node) { return may_transpose(node); });
  }
  return *transposing_nodes_;
}

const Node* Survey::dequantizer_before(ValueId value) const {
  if (!value) return nullptr;
  const Node& source = graph_.producer(sources()[value.index].carried_from);
  return source.op.is<op::DequantizeLinear>() ? &source : nullptr;
}

std::vector<const Node*> Survey::readers_after(ValueId value) const {
  std::vector<const Node*> found;
  for (std::vector open{value}; !open.empty();) {
    const ValueId next = open.back();
    open.pop_back();
    for (const Node* reader : readers(next)) {
      const bool passes = carries_quantizers(*reader) || is_any_of<op::Relu, op::Clip>(*reader);
      if (next == (passes ? reader->inputs.front() : handed_on(*reader))) {
        if (open.empty() || open.back() != reader->outputs.front()) open.push_back(reader->outputs.front());
      } else {
        found.push_back(reader);
      }
    }
  }
  return found;
}

const Survey::Uses& Survey::uses() const {
  if (uses_) return *uses_;
  Uses& uses = uses_.emplace();
  uses.readers.resize(graph_.values().size());
  uses.is_output.resize(graph_.values().size());
  for (const Output& output : graph_.outputs()) uses.is_output[output.value.index] = true;
  for (const auto& [node, is_needed] : std::views::zip(graph_.nodes(), graph_.needed_for(graph_.output_values()))) {
    if (!is_needed || (node.op.is<op::Shape>() && node.provenance.opset == 0)) continue;
    for (const ValueId used : node.uses()) uses.readers[used.index].push_back(&node);
  }
  return uses;
}

const std::vector<Survey::Source>& Survey::sources() const {
  if (!sources_.empty()) return sources_;
  sources_.resize(graph_.values().size());
  for (const Node& node : graph_.nodes()) {
    const bool transposes = node.op.is<op::Transpose>();
    bool varies = is_any_of<op::Input, op::Capture>(node) || !node.bodies.empty() || node.op.schema().is_random;
    bool follows_transpose = false;
    for (const ValueId operand : node.inputs) {
      if (!operand) continue;
      varies = varies || sources_[operand.index].varies;
      follows_transpose = follows_transpose || sources_[operand.index].may_be_transposed;
    }
    for (const ValueId result : node.outputs) {
      Source& source = sources_[result.index];
      source = {.behind = result, .carried_from = result, .varies = varies && !graph_[result].constant};
      source.may_be_transposed = source.varies && (transposes || (follows_transpose && !stops_transposes(node)));
    }
    Source& first = sources_[node.outputs.front().index];
    if (const ValueId same = transposes ? node.inputs.front() : handed_on(node)) {
      first.behind = sources_[same.index].behind;
      first.carried_from = sources_[same.index].carried_from;
      first.is_transposed = transposes || sources_[same.index].is_transposed;
    } else if (carries_quantizers(node) || node.op.is<op::Pad>()) {  // A Pad may be merged into its reader.
      first.carried_from = sources_[node.inputs.front().index].carried_from;
    }
  }
  return sources_;
}

const std::set<const Schema*>& Survey::schemas() const {
  if (schemas_.empty()) {
    for (const Node& node : graph_.nodes()) schemas_.insert(&node.op.schema());
  }
  return schemas_;
}

}  // namespace nir::runtime::ort
