#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>
#include <tuple>
#include <unordered_set>
#include <utility>

#include <boost/scope/defer.hpp>
#include <nir/evaluator.hpp>
#include <nir/expressions.hpp>
#include <nir/limits.hpp>
#include <nir/load.hpp>
#include <nir/ops/structure.hpp>

#include "nir/fault.hpp"
#include "nir/scope.hpp"
#include "src/dialect/file.hpp"
#include "src/dialect/program.hpp"

namespace nir::dialect {
namespace {

bool is_typed(Value value) { return !value || value.type().is_known(); }

class ModelMaker {
 public:
  explicit ModelMaker(const Program& program)
      : program_(program),
        dialect_(*program.dialect),
        values_(program.tensors.size()),
        is_counted_(program.tensors.size()) {}

  Model make() {
    model_.metadata = program_.metadata;
    model_.diagnostics = program_.warnings;
    model_.counts.operators = program_.other_operators;
    count(program_.operations);
    for (const std::size_t input : program_.inputs) add_input(input);
    for (const State& state : program_.state) add_input(state.before);
    for (const Operation& operation : program_.operations) add(operation);
    for (const std::size_t output : program_.outputs) {
      builder_.output(program_.tensors[output].name, value_of(output, {}, {}));
      note_scale(program_.tensors[output].name, program_.tensors[output].quantization);
    }
    for (const State& state : program_.state) hand_on(state);
    model_.graph = builder_.finish();
    return std::move(model_);
  }

 private:
  Builder& scope() { return Scope::innermost(builder_); }

  void count(const std::vector<Operation>& operations) {
    for (const Operation& operation : operations) {
      ++model_.counts.operators[operation.name];
      for (const Block& block : operation.blocks) count(block.operations);
    }
  }

  void hand_on(const State& state) {
    const StoredTensor& before = program_.tensors[state.before];
    const Value after = value_of(state.after, {}, {});
    if (contradicts(before.type, after.type())) {
      report({Failure::unsupported, "unsupported-feature",
              fmt::format("the variable \"{}\" changes from {} to {}", before.name, before.type, after.type())},
             {}, {});
    }
    if (state.initial) model_.metadata.input_defaults.emplace(before.name, *state.initial);
    builder_.output(next_state_name(before.name), after);
    note_scale(next_state_name(before.name), before.quantization);
  }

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

  void note_scale(const std::string& name, const Quantization& quantization) {
    if (quantization.scales.size() == 1 && std::isnormal(quantization.scales[0]) && quantization.scales[0] > 0) {
      model_.metadata.code_scales[name] = {quantization.scales[0], quantization.zero_points[0]};
    }
  }

  void define(std::size_t index, Value value) {
    const std::string& name = program_.tensors[index].name;
    if (values_[index]) {
      report({Failure::invalid, "duplicate-value", fmt::format("the tensor \"{}\" is defined twice", name)}, {}, {});
    }
    scope().name(value, name);
    values_[index] = value;
  }

  void add_input(std::size_t index) {
    const StoredTensor& tensor = program_.tensors[index];
    if (tensor.fault) report(*tensor.fault, {}, {});
    Value input;
    try {
      input = builder_.input({}, tensor.fault ? Type() : tensor.type);
    } catch (const Error& error) {
      report(of_tensor(error, tensor.name), {}, {});
      input = builder_.input({}, Type());
    }
    define(index, input);
    note_scale(tensor.name, tensor.quantization);
  }

  // A value must outlive the body that first reads it, unless it is that body's own.
  Builder& owner_of(std::size_t index) {
    const bool is_local = block_ != nullptr && index >= block_->first_tensor && index < block_->end_tensor;
    return is_local ? scope() : builder_;
  }

  Value value_of(std::size_t index, std::string_view node, std::string_view op) {
    if (values_[index]) return values_[index];
    const StoredTensor& tensor = program_.tensors[index];
    if (tensor.data) {
      const std::int64_t size = is_counted_[index] ? 0 : tensor.data->size();
      is_counted_[index] = true;
      model_.counts.parameters += size;
      model_.counts.parameter_bytes += size * bit_width(tensor.type.element) / 8;
      return values_[index] = owner_of(index).constant(*tensor.data, tensor.name);
    }
    report(tensor.fault.value_or(Error(Failure::invalid, "undefined-value",
                                       fmt::format("the tensor \"{}\" is read, but has no data, is no input, and is "
                                                   "the result of no earlier operator",
                                                   tensor.name))),
           node, op);
    return values_[index] = owner_of(index).add(op::Invalid{"Constant"}, {}, tensor.name);
  }

  void add(const Operation& operation) {
    const bool is_known = operation.row != nullptr || operation.flow != Flow::plain;
    Values operands;
    for (const TensorIndex index : operation.operands) {
      // An accelerator's operator has operands that are only room to work in, or weights in a packing of its own.
      if (!is_known && index && !values_[*index] && !program_.tensors[*index].data) continue;
      operands.push_back(index ? value_of(*index, label(operation), operation.name) : Value{});
    }
    Values results;
    try {
      results = add_checked(operation, operands);
    } catch (const Error& error) {
      report(error, label(operation), operation.name);
      if (operation.results.empty()) return;
      results = scope().add_node(op::Invalid{operation.name}, operands, {.outputs = operation.results.size()});
    }
    for (const auto& [index, result] : std::views::zip(operation.results, results)) define(index, result);
  }

  Values add_checked(const Operation& operation, const Values& operands) {
    if (operation.fault) throw Error(*operation.fault);
    if (operation.flow != Flow::plain) return add_control(operation, operands);
    if (operation.row == nullptr) return add_opaque(operation, operands);
    for (const std::size_t index : operation.results) {
      if (program_.tensors[index].fault) throw Error(*program_.tensors[index].fault);
    }
    if (!std::ranges::all_of(operands, is_typed)) return add_after_fault(operation, operands);
    const Values results = call(scope(), operation, operands);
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

  Values add_control(const Operation& operation, const Values& operands) {
    const std::size_t count = operation.results.size();
    require(count > 0, Fault::unsupported, "it has no result");
    require(!operands.empty() && !std::ranges::contains(operands, Value{}), Fault::operands, "an operand is missing");
    const Block& first = operation.blocks.at(0);
    const Block& second = operation.blocks.at(1);
    Values results;
    if (operation.flow == Flow::branch) {
      const auto branch = [&](const Block& block) {
        return expand(block, {operands.begin() + 1, operands.end()}, count);
      };
      results = if_else(operands.front(), [&] { return branch(first); }, [&] { return branch(second); }, count);
    } else {
      require(operands.size() == count, Fault::operands, "it has {} operands, but {} results", operands.size(), count);
      results = add_loop(first, second, operands);
    }
    for (const auto& [index, result] : std::views::zip(operation.results, results)) expect_element(index, result);
    return results;
  }

  // The body is built anew until its types hold for every iteration. Only what the last attempt finds counts.
  Values add_loop(const Block& condition, const Block& body, const Values& operands) {
    std::optional<std::tuple<std::size_t, std::optional<Failure>, std::set<std::string>>> found_before;
    const auto iterate = [&](const Values& carried) {
      if (!found_before) found_before.emplace(model_.diagnostics.size(), model_.failure, remarked_);
      model_.diagnostics.resize(std::get<0>(*found_before));
      std::tie(std::ignore, model_.failure, remarked_) = *found_before;
      return expand(body, carried, carried.size());
    };
    return while_loop(operands, [&](const Values& carried) { return expand(condition, carried, 1).front(); }, iterate);
  }

  void expect_element(std::size_t index, Value value) const {
    const StoredTensor& tensor = program_.tensors[index];
    if (tensor.fault) throw Error(*tensor.fault);
    require(!is_typed(value) || value.type().element == tensor.type.element, Fault::type,
            "\"{}\" is declared {}, but is {}", tensor.name, tensor.type, value.type());
  }

  // Adds the block's operations to the scope that is open.
  Values expand(const Block& block, const Values& arguments, std::size_t count) {
    require(block.inputs.size() == arguments.size() && block.outputs.size() == count, Fault::operands,
            "its subgraph must take {} values and give {}, but takes {} and gives {}", arguments.size(), count,
            block.inputs.size(), block.outputs.size());
    expanded_ += 1 + block.operations.size() + block.end_tensor - block.first_tensor;
    require(expanded_ <= limits::expanded_nodes, Fault::limit, "its subgraphs expand past the limit of {} nodes",
            limits::expanded_nodes);
    std::fill(values_.begin() + block.first_tensor, values_.begin() + block.end_tensor, Value{});
    for (const auto& [index, argument] : std::views::zip(block.inputs, arguments)) {
      expect_element(index, argument);
      values_[index] = argument;
    }
    const boost::scope::defer_guard leave([this, outer = std::exchange(block_, &block)] { block_ = outer; });
    for (const Operation& operation : block.operations) add(operation);
    Values results;
    for (const std::size_t output : block.outputs) results.push_back(value_of(output, {}, {}));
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
    return scope().add_node(opaque, operands, {.outputs = operation.results.size()});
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
    const BodyRecipe unknown = [&](Builder& body, const Values&) {
      return body.add_node(op::Invalid{operation.name}, {}, {.outputs = count});
    };
    return scope().add_node(op::Call{.domain = std::string(dialect_.domain), .name = operation.name}, operands,
                            {.outputs = count, .bodies = {unknown}});
  }

  const Program& program_;
  const Dialect& dialect_;
  Builder builder_{BuilderOptions{.fold = fold_constants}};
  Values values_;
  std::vector<bool> is_counted_;  // by tensor
  const Block* block_ = nullptr;  // the one that is being expanded
  std::size_t expanded_ = 0;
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
  std::ranges::for_each(state, name, &State::before);
  std::ranges::for_each(std::views::iota(0UZ, tensors.size()), name);
}

Model to_model(const Program& program) { return ModelMaker(program).make(); }

}  // namespace nir::dialect
