#include <ranges>
#include <utility>

#include <nir/expressions.hpp>
#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "nir/scope.hpp"

namespace nir {
namespace {

Builder& builder_of(Value value) {
  if (!value) throw Error(Failure::usage, "no-builder", "at least one operand must be a value of a builder");
  return Scope::innermost(*value.builder);
}

Value last_value(const std::vector<Argument>& operands) {
  for (const Argument& operand : std::views::reverse(operands)) {
    if (const auto* value = std::get_if<Value>(&operand.held); value && *value) return *value;
  }
  return {};
}

// A number that an integer type cannot hold keeps its own type, so that the node is rejected.
Tensor as_scalar(const Tensor& number, ElementType wanted) {
  if (!is_float(wanted) && !is_integer(wanted)) return number;
  const Tensor converted = number.as(wanted);
  return is_float(wanted) || converted.as(number.element_type()) == number ? converted : number;
}

}  // namespace

Value node(const Op& op, const std::vector<Argument>& operands) {
  const Value reference = last_value(operands);
  Builder& builder = builder_of(reference);
  const auto to_value = [&]<class T>(const T& held) {
    if constexpr (std::same_as<T, Value>) {
      return held;
    } else if constexpr (std::same_as<T, Tensor>) {
      return builder.constant(held);
    } else {
      return builder.constant(as_scalar(Tensor::scalar(held), reference.type().element));
    }
  };
  Values inputs;
  for (const Argument& operand : operands) inputs.push_back(std::visit(to_value, operand.held));
  return builder.add(op, inputs, {}, operands.front().line);
}

Value operator+(const Argument& a, const Argument& b) { return node(op::Add{}, {a, b}); }
Value operator-(const Argument& a, const Argument& b) { return node(op::Sub{}, {a, b}); }
Value operator*(const Argument& a, const Argument& b) { return node(op::Mul{}, {a, b}); }
Value operator/(const Argument& a, const Argument& b) { return node(op::Div{}, {a, b}); }
Value operator%(const Argument& a, const Argument& b) { return node(op::Mod{}, {a, b}); }
Value operator-(const Argument& x) { return node(op::Neg{}, {x}); }
Value operator<(const Argument& a, const Argument& b) { return node(op::Less{}, {a, b}); }
Value operator>(const Argument& a, const Argument& b) { return node(op::Greater{}, {a, b}); }
Value equal(const Argument& a, const Argument& b) { return node(op::Equal{}, {a, b}); }
Value not_equal(const Argument& a, const Argument& b) { return node(op::Not{}, {equal(a, b)}); }

Value where(const Argument& condition, const Argument& then, const Argument& otherwise) {
  return node(op::Where{}, {condition, then, otherwise});
}

Value matmul(const Argument& a, const Argument& b) { return node(op::MatMul{}, {a, b}); }
Value relu(const Argument& x) { return node(op::Relu{}, {x}); }
Value sigmoid(const Argument& x) { return node(op::Sigmoid{}, {x}); }
Value softmax(const Argument& x, std::int64_t axis) { return node(op::Softmax{.axis = axis}, {x}); }
Value tanh(Value x, Site line) { return node(op::Tanh{}, {{x, line}}); }
Value abs(Value x, Site line) { return node(op::Abs{}, {{x, line}}); }
Value exp(Value x, Site line) { return node(op::Exp{}, {{x, line}}); }
Value log(Value x, Site line) { return node(op::Log{}, {{x, line}}); }
Value sqrt(Value x, Site line) { return node(op::Sqrt{}, {{x, line}}); }

Value cast(const Argument& x, ElementType to) { return node(op::Cast{.to = to}, {x}); }
Value reshape(const Argument& x, const Extents& shape) { return node(op::Reshape{}, {x, Tensor::list(shape)}); }

Value transpose(const Argument& x, std::vector<std::int64_t> permutation) {
  return node(op::Transpose{.perm = std::move(permutation)}, {x});
}

Value concat(const std::vector<Argument>& parts, std::int64_t axis) { return node(op::Concat{.axis = axis}, parts); }

Value gather(const Argument& data, const Argument& indices, std::int64_t axis) {
  const auto* index = std::get_if<std::int64_t>(&indices.held);
  return node(op::Gather{.axis = axis}, {data, index ? Argument(Tensor::scalar(*index)) : indices});
}

Value named(Value value, const std::string& base) {
  std::string name = Scope::unique_name(builder_of(value), base);
  value.builder->name(value, std::move(name));
  return value;
}

Values if_else(Value condition, const std::function<Values()>& then, const std::function<Values()>& otherwise,
               std::size_t results, Site line) {
  const std::vector<BodyRecipe> branches{[&](Builder&, const Values&) { return then(); },
                                         [&](Builder&, const Values&) { return otherwise(); }};
  return builder_of(condition).add_node(op::If{}, {condition}, {.outputs = results, .bodies = branches}, line);
}

Values while_loop(const Values& state, const std::function<Value(const Values&)>& condition,
                  const std::function<Values(const Values&)>& body, Site line) {
  const BodyRecipe iteration = [&](Builder&, const Values& inputs) {
    Values results = body({inputs.begin() + 2, inputs.end()});
    require(results.size() == state.size(), Fault::operands, "the state has {} values, but the body returns {}",
            state.size(), results.size());
    results.insert(results.begin(), condition(results));
    return results;
  };
  Values operands{Value{}, condition(state)};
  operands.append_range(state);
  return builder_of(operands[1]).add_node(op::Loop{}, operands, {.outputs = state.size(), .bodies = {iteration}}, line);
}

}  // namespace nir
