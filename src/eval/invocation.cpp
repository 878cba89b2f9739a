#include "src/eval/invocation.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "src/eval/compute/channel_order.hpp"
#include "src/eval/plan.hpp"
#include "src/eval/step.hpp"

namespace nir {

const Data& Invocation::data(std::size_t input) const {
  require(has(input), Fault::operands, "operand {} is missing", input);
  return *inputs_[input];
}

bool Invocation::is_constant(std::size_t input) const { return has(input) && step_.operands_[input].is_constant; }

const Type& Invocation::inferred(std::size_t output) const { return step_.inferred_->results.at(output).type; }

ElementType Invocation::output_type(std::size_t output) const {
  return step_.inferred_->results.at(output).computed_as;
}

const Extents& Invocation::output_extents(std::size_t output) const {
  const std::optional<Extents>& extents = step_.inferred_->results.at(output).extents;
  if (!extents) reject(Fault::shape, "a dimension of the result {} overflows", inferred(output));
  return *extents;
}

Tensor Invocation::allocate(std::size_t output) { return allocate(output, output_extents(output)); }

Tensor Invocation::allocate(std::size_t output, Extents extents) {
  Tensor tensor = scratch(output_type(output), std::move(extents));
  set(output, tensor);
  return tensor;
}

Tensor Invocation::allocate_in_place(std::size_t operands) {
  const Extents& extents = output_extents();
  for (std::size_t i = 0; i < std::min(operands, input_count()); ++i) {
    if (!step_.operands_[i].is_last_use) continue;
    const Tensor& operand = input(i);
    if (operand.is_unshared() && operand.element_type() == output_type() && operand.extents() == extents) {
      set(0, operand);
      return operand;
    }
  }
  return allocate();
}

Tensor Invocation::scratch(ElementType type, Extents extents) const {
  const std::int64_t limit = step_.options_->max_tensor_bytes;
  const auto width = static_cast<std::int64_t>(std::max<std::size_t>(byte_width(type), 1));
  if (element_count(extents) > limit / width) {
    reject(Fault::limit, "a tensor of {}{} is past the limit of {} on tensor bytes", type, to_string(extents), limit);
  }
  return buffers().take(type, std::move(extents));
}

BufferPool& Invocation::buffers() const { return *step_.buffers_; }

void Invocation::set(std::size_t output, Data data) {
  if (output < outputs_.size()) outputs_[output] = std::move(data);
}

bool Invocation::returns_channels_last() const { return step_.returns_channels_last_; }

bool Invocation::is_channels_last(std::size_t input) const {
  return returns_channels_last() && step_.operands_[input].is_channels_last;
}

Tensor Invocation::with_channels_last(std::size_t input) const {
  Tensor image = this->input(input);
  const std::size_t rank = output_extents().size();
  if (is_channels_last(input)) {
    image = arranged(image);
    if (image.rank() == rank) return image;
    image = channels_to_second(image, buffers());
  }
  Extents extents = image.extents();
  extents.insert(extents.begin(), rank - extents.size(), 1);
  return channels_to_last(image.reshaped(std::move(extents)), buffers());
}

Tensor Invocation::arranged(std::size_t input) const {
  return returns_channels_last() ? with_channels_last(input) : this->input(input);
}

Tensor Invocation::arranged(const Tensor& result) const {
  return returns_channels_last() ? result.reshaped(nir::with_channels_last(result.extents())) : result;
}

void Invocation::set_from_channels_last(const Tensor& image) {
  set(0, returns_channels_last() ? image.reshaped(output_extents()) : channels_to_second(image, buffers()));
}

std::mt19937_64& Invocation::random(std::optional<float> seed) {
  if (!step_.random_) {
    const std::uint64_t own = seed ? std::bit_cast<std::uint32_t>(*seed) : step_.options_->seed ^ step_.place_;
    step_.random_ = std::make_unique<std::mt19937_64>(own);
  }
  return *step_.random_;
}

std::vector<Data> Invocation::run_body(std::size_t body, std::span<const Data> inputs) {
  return step_.bodies_.at(body)->run(inputs);
}

Type Invocation::body_result(std::size_t body, std::size_t output) const {
  const Graph& graph = step_.bodies_.at(body)->graph();
  Type type = graph.type(graph.outputs()[output].value);
  type.element = stored_type(type.element, step_.options_->precision);
  return type;
}

bool Invocation::is_worth_keeping(std::initializer_list<std::size_t> operands) const {
  return step_.inferred_->has_run &&
         std::ranges::all_of(operands, [this](std::size_t input) { return !has(input) || is_constant(input); });
}

void* Invocation::kernel_state(const std::type_info& maker) const {
  for (const auto& [made_by, state] : step_.inferred_->kernel_states) {
    if (made_by == &maker) return state.get();
  }
  return nullptr;
}

void* Invocation::keep(const std::type_info& maker, std::shared_ptr<void> state) {
  return step_.inferred_->kernel_states.emplace_back(&maker, std::move(state)).second.get();
}

}  // namespace nir
