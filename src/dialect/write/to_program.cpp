#include <algorithm>
#include <ranges>
#include <utility>

#include <nir/ops/structure.hpp>

#include "nir/fault.hpp"
#include "src/dialect/formulas.hpp"
#include "src/dialect/program.hpp"
#include "src/dialect/write/translator.hpp"

namespace nir::dialect {
namespace {

class ProgramMaker {
 public:
  ProgramMaker(Graph graph, const Metadata& metadata, const Dialect& dialect)
      : graph_(std::move(graph)),
        program_{.dialect = &dialect, .metadata = metadata},
        tensors_of_(graph_.values().size()) {}

  Program make() {
    for (const ValueId input : graph_.inputs()) {
      program_.inputs.push_back(add_tensor(input, stated_quantization(graph_.name(input))));
    }
    const std::vector<bool> needed = graph_.needed_for(graph_.output_values());
    for (const auto& [node, is_needed] : std::views::zip(graph_.nodes(), needed)) {
      if (is_needed && node.op.is<op::Call>()) add_operation(node);
    }
    for (const Output& output : graph_.outputs()) add_output(output);
    program_.make_names_unique();
    return std::move(program_);
  }

 private:
  Quantization stated_quantization(const std::string& name) const {
    const auto& scales = program_.metadata.code_scales;
    const auto found = scales.find(name);
    return found == scales.end() ? Quantization() : Quantization{{found->second.scale}, {found->second.zero_point}};
  }

  std::size_t add_tensor(ValueId value, Quantization quantization) {
    const auto* constant = graph_.producer(value).op.as<op::Constant>();
    program_.tensors.push_back({.name = graph_[value].names.empty() ? "" : graph_.name(value),
                                .type = graph_.type(value),
                                .quantization = std::move(quantization),
                                .data = constant ? std::optional(constant->value) : std::nullopt});
    return tensors_of_[value.index].emplace_back(program_.tensors.size() - 1);
  }

  // Equal constants are one value, although their codes may stand for different numbers.
  std::size_t tensor_for(ValueId value, const Quantization& quantization) {
    const std::vector<std::size_t>& known = tensors_of_[value.index];
    const auto found =
        std::ranges::find_if(known, [&](std::size_t i) { return program_.tensors[i].quantization == quantization; });
    if (found != known.end()) return *found;
    if (graph_.producer(value).op.is<op::Constant>()) return add_tensor(value, quantization);
    const bool is_input = graph_.producer(value).op.is<op::Input>();
    if (is_input && quantization.empty()) return known.front();
    Quantization& present = program_.tensors[known.front()].quantization;
    require(is_input && present.empty(), Fault::unsupported,
            "{} cannot express that the integers of \"{}\" are read with another scale than they were written with",
            program_.dialect->title, graph_.name(value));
    present = quantization;
    return known.front();
  }

  void add_operation(const Node& node) {
    CallData data = *call_data_of(node.op, *program_.dialect);
    Operation operation{.name = std::string(node.op.name()),
                        .row = program_.dialect->find(node.op.name()),
                        .options = std::move(data.options),
                        .version = data.version};
    for (const auto& [position, quantization] : std::views::enumerate(data.operand_quantization)) {
      const ValueId operand = position < std::ssize(node.inputs) ? node.inputs[position] : ValueId{};
      operation.operands.push_back(operand ? TensorIndex(tensor_for(operand, quantization)) : std::nullopt);
    }
    for (const auto& [result, quantization] : std::views::zip(node.outputs, data.result_quantization)) {
      operation.results.push_back(add_tensor(result, quantization));
    }
    program_.operations.push_back(std::move(operation));
  }

  void add_output(const Output& output) {
    const bool is_stored = graph_.producer(output.value).op.is<op::Constant>();
    std::size_t index = is_stored ? add_tensor(output.value, stated_quantization(output.name))
                                  : tensors_of_[output.value.index].front();
    const bool is_taken =
        std::ranges::contains(program_.inputs, index) || std::ranges::contains(program_.outputs, index);
    if (is_taken && program_.tensors[index].name != output.name) index = add_copy(index);
    program_.tensors[index].name = output.name;
    program_.outputs.push_back(index);
  }

  // A tensor has only one name. Where a format has no identity, a reshape stands in.
  std::size_t add_copy(std::size_t source) {
    const Dialect& dialect = *program_.dialect;
    StoredTensor copy = program_.tensors[source];
    Operation operation{.row = dialect.find("IDENTITY"), .operands = {source}, .results = {program_.tensors.size()}};
    if (operation.row == nullptr) {
      operation.row = dialect.find("RESHAPE");
      const Extents target = reshape_target(copy.type.shape.value_or(Dims()));
      operation.options = dialect.schema.completed(operation.row->options, {{{"new_shape", target}}});
    }
    operation.name = operation.row->name;
    program_.operations.push_back(std::move(operation));
    program_.tensors.push_back(std::move(copy));
    return program_.tensors.size() - 1;
  }

  Graph graph_;
  Program program_;
  std::vector<std::vector<std::size_t>> tensors_of_;  // by value
};

}  // namespace

Program to_program(const Model& model, const Dialect& dialect) {
  const auto is_error = [](const Diagnostic& found) {
    return found.severity == Severity::error || found.code == "newer-opset";
  };
  if (std::ranges::any_of(model.diagnostics, is_error)) {
    throw Error(model.failure.value_or(Failure::unsupported), model.diagnostics);
  }
  return ProgramMaker(Translator::translate(without_enclosures(model.graph), dialect), model.metadata, dialect).make();
}

}  // namespace nir::dialect
