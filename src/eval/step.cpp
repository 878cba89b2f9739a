#include "src/eval/step.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "nir/expansions/expansion.hpp"
#include "nir/rules/inference.hpp"
#include "src/eval/compute/channel_order.hpp"
#include "src/eval/compute/conversion.hpp"
#include "src/eval/expanded_node.hpp"
#include "src/eval/plan.hpp"

namespace nir {
namespace {

// It has nothing to run if the operator is run through its expansion.
Kernel kernel_for(const Op& op) {
  static const KernelTable table = [] {
    KernelTable filled;
    add_all_kernels(filled);
    return filled;
  }();
  const auto found = table.kernels.find(&op.schema());
  if (found == table.kernels.end() && has_expansion(op.schema())) return {.run = nullptr, .operands = Operands::stored};
  require(found != table.kernels.end(), Fault::unsupported, "nir cannot run {}", op.name());
  return found->second;
}

bool is_wide_float(ElementType type) { return is_float(type) && bit_width(type) >= 16; }

ElementType widened_integer(ElementType type) {
  if (type == ElementType::uint32) return ElementType::uint64;
  return is_integer(type) && bit_width(type) < 32 ? ElementType::int32 : type;
}

bool holds_strings(const Type& type) {
  return type.element == ElementType::string || (type.inner && holds_strings(*type.inner));
}

// Kernels move strings as pointers into their operands, which are about to be freed.
Data owning_its_strings(const Data& data) {
  if (data.is_tensor()) {
    return data.tensor().element_type() == ElementType::string ? data.tensor().owning_its_strings() : data;
  }
  if (!data.is_sequence()) return data;
  Data::Sequence items;
  for (const Data& item : data.sequence()) items.push_back(owning_its_strings(item));
  return Data(std::move(items));
}

}  // namespace

ElementType stored_type(ElementType declared, Precision precision) {
  return precision == Precision::float64 && is_wide_float(declared) ? ElementType::float64 : declared;
}

Step::Step(Op op, std::vector<Operand> operands, const EvaluatorOptions& options, BufferPool& buffers,
           std::uint64_t place)
    : op_(std::move(op)),
      kernel_(kernel_for(op_)),
      operands_(std::move(operands)),
      options_(&options),
      buffers_(&buffers),
      place_(place) {}

Step::~Step() = default;
Step::Step(Step&&) noexcept = default;

void Step::add_body(std::unique_ptr<Plan> body) { bodies_.push_back(std::move(body)); }

void Step::take_channels_last(std::size_t input) { takes_channels_last_ = operands_[input].is_channels_last = true; }

void Step::return_channels_last() {
  returns_channels_last_ = true;
  if (inferred_) inferred_->kernel_states.clear();
}

void Step::run(std::span<const Data* const> inputs, std::span<Data> outputs) {
  if (!takes_channels_last_ || returns_channels_last_) {
    run_as_given(inputs, outputs);
    return;
  }
  std::vector<Data> copies(inputs.size());
  std::vector<const Data*> operands(inputs.begin(), inputs.end());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!operands_[i].is_channels_last) continue;
    const Tensor& image = inputs[i]->tensor();
    copies[i] = channels_to_second(image.reshaped(with_channels_last(image.extents())), *buffers_);
    operands[i] = &copies[i];
  }
  run_as_given(operands, outputs);
}

void Step::run_as_given(std::span<const Data* const> inputs, std::span<Data> outputs) {
  Invocation call(*this, inputs, outputs);
  // Branches and loops only pass values on, and the nodes within check them.
  if (!bodies_.empty()) {
    kernel_.run(op_, call);
    return;
  }

  if (!is_current(inputs)) infer(inputs, outputs.size());
  const auto expand = [&] {
    std::vector<Facts> facts;
    for (const auto& [operand, seen] : std::views::zip(operands_, inferred_->operands)) {
      facts.push_back({.type = Type::tensor(operand.type->element, to_dims(seen.extents)), .constant = seen.consulted});
    }
    return std::make_unique<ExpandedNode>(op_, facts, *options_, *buffers_);
  };
  if (kernel_.run == nullptr) {
    call.cached(expand)->run(call);
  } else if (inferred_->converts_operands) {
    run_converted(inputs, outputs);
  } else {
    kernel_.run(op_, call);
  }
  inferred_->has_run = true;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Inferred::Result& result = inferred_->results[i];
    if (holds_strings(result.type)) outputs[i] = owning_its_strings(outputs[i]);
    if (!result.type.is_tensor()) continue;
    const ElementType stored = stored_type(result.type.element, options_->precision);
    if (outputs[i].tensor().element_type() != stored) outputs[i] = converted(outputs[i].tensor(), stored, *buffers_);
  }
}

bool Step::is_current(std::span<const Data* const> inputs) const {
  if (!inferred_) return false;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i] || operands_[i].is_constant || !operands_[i].type->is_tensor()) continue;
    const Inferred::Seen& seen = inferred_->operands[i];
    const Tensor& tensor = inputs[i]->tensor();
    if (tensor.extents() != seen.extents || (seen.consulted && tensor != *seen.consulted)) return false;
  }
  return true;
}

void Step::infer(std::span<const Data* const> inputs, std::size_t outputs) {
  auto inferred = std::make_unique<Inferred>();
  inferred->operands.resize(inputs.size());
  std::vector<Facts> facts(inputs.size());
  std::vector<const Facts*> given(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    given[i] = &facts[i];
    facts[i].type = without_shapes(*operands_[i].type);
    require(facts[i].type.is_known(), Fault::unsupported, "the type of operand {} could not be inferred", i);
    if (!facts[i].type.is_tensor()) continue;
    const Tensor& tensor = inputs[i]->tensor();
    facts[i].type.shape = to_dims(tensor.extents());
    facts[i].constant = tensor.as(facts[i].type.element);
    inferred->operands[i].extents = tensor.extents();
  }

  Inference inference(Inference::Stage::running, given, outputs);
  inference.apply(op_);
  for (const std::size_t i : inference.consulted()) {
    if (inputs[i]->is_tensor()) inferred->operands[i].consulted = inputs[i]->tensor();
  }
  for (Facts& result : inference.results()) {
    std::optional<Extents> extents = result.type.extents();
    inferred->results.emplace_back(std::move(result.type), std::move(extents));
  }
  choose_types(*inferred);
  inferred_ = std::move(inferred);
}

void Step::choose_types(Inferred& inferred) const {
  const Precision precision = options_->precision;
  const auto is_float64 = [](const Type* type) { return type && type->element == ElementType::float64; };
  const bool in_float64 =
      precision == Precision::float64 || std::ranges::any_of(operands_, is_float64, &Operand::type) ||
      std::ranges::any_of(inferred.results, [&](const Inferred::Result& result) { return is_float64(&result.type); });
  const auto computed_as = [&](ElementType type) {
    if (kernel_.operands == Operands::declared) return type;
    if (kernel_.operands == Operands::stored) return stored_type(type, precision);
    if (is_wide_float(type)) return in_float64 ? ElementType::float64 : ElementType::float32;
    return kernel_.operands == Operands::wide ? widened_integer(type) : type;
  };

  for (std::size_t i = 0; i < operands_.size(); ++i) {
    const Type* type = operands_[i].type;
    if (!type || !type->is_tensor() || computed_as(type->element) == stored_type(type->element, precision)) continue;
    inferred.operands[i].computed_as = computed_as(type->element);
    inferred.converts_operands = true;
  }
  for (Inferred::Result& result : inferred.results) result.computed_as = computed_as(result.type.element);
}

void Step::run_converted(std::span<const Data* const> inputs, std::span<Data> outputs) {
  std::vector<Data> copies(inputs.size());
  std::vector<const Data*> operands(inputs.begin(), inputs.end());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Inferred::Seen& seen = inferred_->operands[i];
    if (seen.computed_as == ElementType::unknown) continue;
    Data& copy = operands_[i].is_constant ? seen.converted : copies[i];
    if (copy.is_nothing()) copy = converted(inputs[i]->tensor(), seen.computed_as, *buffers_);
    operands[i] = &copy;
  }
  Invocation call(*this, operands, outputs);
  kernel_.run(op_, call);
}

}  // namespace nir
