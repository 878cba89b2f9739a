#include "src/tflite/variables.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

#include <nir/evaluator.hpp>

#include "nir/fault.hpp"

namespace nir::tflite {

// It runs while the file is read, so it must end soon and take little memory.
void Variables::initialize(Variables& initializer) {
  require(!is_initialized_ && resources_.empty(), Fault::unsupported,
          "it must come once, before any use of a variable");
  is_initialized_ = true;
  const dialect::Program& program = initializer.program_;
  const auto is_plain = [](const dialect::Operation& operation) { return operation.flow == dialect::Flow::plain; };
  require(program.inputs.empty() && std::ranges::all_of(program.operations, is_plain), Fault::unsupported,
          "its subgraph has inputs, branches or loops");
  const Model model = dialect::to_model(program);
  if (model.failure) throw Error(*model.failure, model.diagnostics);
  for (const Node& node : model.graph.nodes()) {
    for (const ValueId result : node.outputs) file_.charge(model.graph.type(result));
  }
  std::vector<Data> inputs;
  for (const dialect::State& state : program.state) {
    require(state.initial.has_value(), Fault::unsupported, "it reads \"{}\", which has no value yet",
            program.tensors[state.before].name);
    inputs.emplace_back(*state.initial);
  }
  const std::vector<Data> results = Evaluator(model.graph, {.threads = 1, .max_tensor_bytes = 1 << 28}).run(inputs);
  for (const auto& [key, variable] : initializer.resources_) {
    initial_.emplace(key, results.at(program.outputs.size() + initializer.places_.at(variable)).tensor());
  }
}

std::size_t Variables::resource(const Key& key, std::size_t like, bool is_written) {
  if (const auto known = resources_.find(key); known != resources_.end()) return known->second;
  const dialect::StoredTensor& model = program_.tensors[like];
  if (model.fault) throw Error(*model.fault);
  dialect::StoredTensor tensor{.name = key.second, .type = model.type, .quantization = model.quantization};
  dialect::State state{.before = program_.tensors.size(), .after = program_.tensors.size()};
  if (const auto found = initial_.find(key); found != initial_.end()) {
    state.initial = found->second;
    tensor.type = found->second.type();
  } else if (is_written) {  // so that any value will do
    state.initial = reset_value(file_, tensor);
  }
  program_.tensors.push_back(std::move(tensor));
  places_.emplace(state.before, program_.state.size());
  program_.state.push_back(state);
  return resources_[key] = state.before;
}

dialect::State& Variables::state_of(std::size_t variable) {
  if (!places_.contains(variable)) {
    program_.state.push_back({variable, variable, reset_value(file_, program_.tensors[variable])});
    places_.emplace(variable, program_.state.size() - 1);
  }
  return program_.state[places_.at(variable)];
}

std::size_t Variables::latest(std::size_t tensor) {
  return program_.tensors[tensor].is_variable || places_.contains(tensor) ? state_of(tensor).after : tensor;
}

std::size_t Variables::renewed(std::size_t variable) {
  const dialect::StoredTensor& first = program_.tensors[variable];
  dialect::StoredTensor next{.name = first.name + ".written", .type = first.type, .quantization = first.quantization};
  file_.charge(sizeof(next) + next.name.size() + (next.quantization.scales.size() * sizeof(std::int64_t)));
  dialect::State& state = state_of(variable);
  program_.tensors.push_back(std::move(next));
  return state.after = program_.tensors.size() - 1;
}

void Variables::freeze_unwritten() {
  for (const std::size_t variable : resources_ | std::views::values) {
    const dialect::State& state = state_of(variable);
    if (state.after == variable) program_.tensors[variable].data = state.initial;
  }
  std::erase_if(program_.state,
                [&](const dialect::State& state) { return program_.tensors[state.before].data.has_value(); });
}

Tensor reset_value(dialect::File& file, const dialect::StoredTensor& tensor) {
  file.charge(tensor.type);
  Tensor value = Tensor::zeros(tensor.type.element, *tensor.type.extents());
  if (tensor.type.element == ElementType::int8 && tensor.quantization.zero_points.size() == 1) {
    std::ranges::fill(value.writable<std::int8_t>(), static_cast<std::int8_t>(tensor.quantization.zero_points.front()));
  }
  return value;
}

}  // namespace nir::tflite
