#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>
#include <unordered_set>
#include <utility>

#include <nir/evaluator.hpp>
#include <nir/ops/structure.hpp>

#include "nir/fault.hpp"
#include "src/dialect/program.hpp"

namespace nir::dialect {
namespace {

bool is_typed(Value value) { return !value || value.type().is_known(); }

class ModelMaker {
 public:
  explicit ModelMaker(const Program& program)
      : program_(program), dialect_(*program.dialect), values_(program.tensors.size()) {}

  Model make() {
    model_.metadata = program_.metadata;
    model_.diagnostics = program_.warnings;
    for (const std::size_t input : program_.inputs) add_input(input);
    for (const Operation& operation : program_.operations) add(operation);
    for (const std::size_t output : program_.outputs) {
      builder_.output(program_.tensors[output].name, value_of(output, {}, {}));
      note_scale(program_.tensors[output]);
    }
    model_.graph = builder_.finish();
    return std::move(model_);
  }

 private:
  void report(const Error& error, std::string_view node, std::string_view op) {
    for (Diagnostic diagnostic : error.diagnostics()) {
      diagnostic.node = node;
      diagnostic.op = op;
      model_.diagnostics.push_back(std::move(diagnostic));
    }
    fail(error.failure() == Failure::unsupported ? Failure::unsupported : Failure::invalid);
  }

  void fail(Failure failure) {
    if (model_.failure != Failure::invalid) model_.failure = failure;
  }

  // Only for the first node with this operator.
  void remark(Severity severity, std::string code, const Operation& operation, std::string message) {
    if (!remarked_.insert(operation.name).second) return;
    model_.diagnostics.push_back({severity, std::move(code), label(operation), operation.name, std::move(message)});
  }

  std::string label(const Operation& operation) const {
    return operation.results.empty() ? "" : program_.tensors[operation.results.front()].name;
  }

  void note_scale(const StoredTensor& tensor) {
    const Quantization& quantization = tensor.quantization;
    if (quantization.scales.size() == 1 && std::isnormal(quantization.scales[0]) && quantization.scales[0] > 0) {
      model_.metadata.code_scales[tensor.name] = {quantization.scales[0], quantization.zero_points[0]};
    }
  }

  void define(std::size_t index, Value value) {
    const std::string& name = program_.tensors[index].name;
    if (values_[index]) {
      report({Failure::invalid, "duplicate-value", fmt::format("the tensor \"{}\" is defined twice", name)}, {}, {});
    }
    builder_.name(value, name);
    values_[index] = value;
  }

  void add_input(std::size_t index) {
    const StoredTensor& tensor = program_.tensors[index];
    if (tensor.fault) report(*tensor.fault, {}, {});
    define(index, builder_.input({}, tensor.fault ? Type() : tensor.type));
    note_scale(tensor);
  }

  Value value_of(std::size_t index, std::string_view node, std::string_view op) {
    if (values_[index]) return values_[index];
    const StoredTensor& tensor = program_.tensors[index];
    if (tensor.data) {
      model_.counts.parameters += tensor.data->size();
      model_.counts.parameter_bytes += tensor.data->size() * bit_width(tensor.type.element) / 8;
      return values_[index] = builder_.constant(*tensor.data, tensor.name);
    }
    report(tensor.fault.value_or(Error(Failure::invalid, "undefined-value",
                                       fmt::format("the tensor \"{}\" is read, but has no data, is no input, and is "
                                                   "the result of no earlier operator",
                                                   tensor.name))),
           node, op);
    return values_[index] = builder_.add(op::Invalid{"Constant"}, {}, tensor.name);
  }

  void add(const Operation& operation) {
    ++model_.counts.operators[operation.name];
    Values operands;
    for (const TensorIndex index : operation.operands) {
      operands.push_back(index ? value_of(*index, label(operation), operation.name) : Value{});
    }
    Values results;
    try {
      results = add_checked(operation, operands);
    } catch (const Error& error) {
      report(error, label(operation), operation.name);
      if (operation.results.empty()) return;
      results = builder_.add_node(op::Invalid{operation.name}, operands, {.outputs = operation.results.size()});
    }
    for (const auto& [index, result] : std::views::zip(operation.results, results)) define(index, result);
  }

  Values add_checked(const Operation& operation, const Values& operands) {
    if (operation.fault) throw Error(*operation.fault);
    if (operation.row == nullptr) return add_opaque(operation, operands);
    for (const std::size_t index : operation.results) {
      if (program_.tensors[index].fault) throw Error(*program_.tensors[index].fault);
    }
    if (!std::ranges::all_of(operands, is_typed)) return add_after_fault(operation, operands);
    const Values results = call(builder_, operation, operands);
    for (const auto& [index, result] : std::views::zip(operation.results, results)) {
      compare_with_declared(operation, program_.tensors[index], result.type());
    }
    if (const auto defect_in = operation.row->reference_defect) {
      const CallData data = call_data(operation);
      if (std::string defect = defect_in({{operands}, *operation.row, data, data.options}); !defect.empty()) {
        remark(Severity::warning, "reference-kernel-defect", operation,
               defect + "; nir computes what the operator stands for, and proves nothing of that kernel");
      }
    }
    return results;
  }

  CallData call_data(const Operation& operation) const {
    CallData data{.options = operation.options, .version = operation.version};
    const auto rank_at = [&](std::size_t index) {
      return std::ssize(program_.tensors[index].type.shape.value_or(Dims()));
    };
    for (const TensorIndex index : operation.operands) {
      data.operand_quantization.push_back(index ? program_.tensors[*index].quantization : Quantization());
      data.declared_ranks.push_back(index ? rank_at(*index) : 0);
    }
    for (const std::size_t index : operation.results) {
      data.result_quantization.push_back(program_.tensors[index].quantization);
      data.result_types.push_back(program_.tensors[index].type.element);
      data.declared_ranks.push_back(rank_at(index));
    }
    return data;
  }

  Values call(Builder& builder, const Operation& operation, const Values& operands) const {
    return add_operator(builder, dialect_, *operation.row, call_data(operation), operands);
  }

  void compare_with_declared(const Operation& operation, const StoredTensor& tensor, const Type& inferred) {
    if (!contradicts(tensor.type, inferred)) return;
    const std::string message = fmt::format("\"{}\" is declared {}, but is {}", tensor.name, tensor.type, inferred);
    if (dialect_.is_specified) throw Error(Failure::invalid, "declared-type-mismatch", message);
    model_.diagnostics.push_back(
        {Severity::warning, "declared-type-mismatch", label(operation), operation.name, message});
  }

  Values add_opaque(const Operation& operation, const Values& operands) {
    remark(Severity::warning, "unsupported-operator", operation,
           fmt::format("nir does not know the {} operator {}", dialect_.title, operation.name));
    fail(Failure::unsupported);
    if (operation.results.empty()) return {};
    op::Opaque opaque{.name = operation.name, .encoded = encode(call_data(operation))};
    for (const std::size_t index : operation.results) opaque.results.push_back(program_.tensors[index].type);
    return builder_.add_node(opaque, operands, {.outputs = operation.results.size()});
  }

  // An operand comes from a rejected node. The declared types still tell whether this one has a fault of its own.
  Values add_after_fault(const Operation& operation, const Values& operands) {
    Builder alone({.fold = fold_constants});
    Values stand_ins;
    for (const TensorIndex index : operation.operands) {
      const StoredTensor* tensor = index ? &program_.tensors[*index] : nullptr;
      if (tensor == nullptr) {
        stand_ins.emplace_back();
      } else if (!tensor->fault && tensor->type.shape) {
        stand_ins.push_back(tensor->data ? alone.constant(*tensor->data) : alone.input({}, tensor->type));
      }
    }
    if (stand_ins.size() == operands.size()) call(alone, operation, stand_ins);
    const std::size_t count = operation.results.size();
    require(count > 0, Fault::operands, "it has no result");
    const BodyRecipe unknown = [&](Builder& scope, const Values&) {
      return scope.add_node(op::Invalid{operation.name}, {}, {.outputs = count});
    };
    return builder_.add_node(op::Call{.domain = std::string(dialect_.domain), .name = operation.name}, operands,
                             {.outputs = count, .bodies = {unknown}});
  }

  const Program& program_;
  const Dialect& dialect_;
  Builder builder_{BuilderOptions{.fold = fold_constants}};
  Values values_;
  Model model_;
  std::set<std::string> remarked_;
};

}  // namespace

void Program::make_names_unique() {
  std::unordered_set<std::string> taken;
  std::vector<bool> is_named(tensors.size());
  const auto name = [&](std::size_t index) {
    if (is_named[index]) return;
    is_named[index] = true;
    std::string& text = tensors[index].name;
    while (text.empty() || !taken.insert(text).second) {
      text = fmt::format("{}_{}", text.empty() ? "tensor" : text, index);
    }
  };
  // Inputs and outputs have the first claim.
  std::ranges::for_each(inputs, name);
  std::ranges::for_each(outputs, name);
  std::ranges::for_each(std::views::iota(0UZ, tensors.size()), name);
}

Model to_model(const Program& program) { return ModelMaker(program).make(); }

}  // namespace nir::dialect
