#include <limits>

#include "tests/verify/recipes.hpp"

namespace nir::test {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

template <class Op>
Value plain(Maker& make, Value x, Value /*y*/) {
  return make(Op{}, {x});
}

/// From 0.5 to 3.
Value positive(Maker& make, Value x) { return make(op::Add{}, {make(op::Sigmoid{}, {x}), make.positive({3})}); }

template <class Op>
Value of_positive(Maker& make, Value x, Value /*y*/) {
  return make(Op{}, {positive(make, x)});
}

Value to_float(Maker& make, Value x) { return make(op::Cast{.to = ElementType::float32}, {x}); }

template <class Op>
Value compared(Maker& make, Value x, Value y) {
  return to_float(make, make(Op{}, {x, y}));
}

/// On integers, which often tie.
template <class Op>
Value compared_whole(Maker& make, Value x, Value y) {
  const op::Cast whole{.to = ElementType::int32};
  return compared<Op>(make, make(whole, {x}), make(whole, {y}));
}

template <class Op>
Value connected(Maker& make, Value x, Value y) {
  return compared<Op>(make, make(op::Less{}, {x, y}), make(op::Not{}, {make(op::Less{}, {x, make.weights({3})})}));
}

template <class Op>
Value reduced(Maker& make, Value x, Value /*y*/) {
  return make(Op{}, {positive(make, x), make.integers({3})});
}

Value masked(Maker& make, Value x, float low) {
  const Value mask = make.builder.constant(Tensor::of<float>({2, 3}, {0, low, low, 0, 0, low}));
  return make(op::Softmax{}, {make(op::Add{}, {x, mask})});
}

/// Two or three steps of a batch of two or three, with every operand and every result.
template <class Op>
Value recurrent(Maker& make, const Op& op, std::int64_t gates, Value x, Value y) {
  const std::int64_t directions = op.direction == op::RecurrentDirection::bidirectional ? 2 : 1;
  const Extents state = op.layout ? Extents{2, directions, 2} : Extents{directions, 3, 2};
  Values operands{make.reshape(x, {2, 3, 2}),
                  make.weights({directions, 2 * gates, 2}),
                  make.weights({directions, 2 * gates, 2}),
                  make.weights({directions, 4 * gates}),
                  {},
                  make.mix(y, state)};
  if (gates == 4) operands.append_range(Values{make.weights(state), make.weights({directions, 6})});
  Values flat;
  for (const Value result : make.builder.add_node(op, operands, {.outputs = gates == 4 ? 3U : 2U})) {
    flat.push_back(make.reshape(result, {-1}));
  }
  return make(op::Concat{}, flat);
}

// clang-format off
Recipes curve_recipes() {
  return {
    {"Sigmoid", plain<op::Sigmoid>}, {"Tanh", plain<op::Tanh>}, {"Exp", plain<op::Exp>}, {"Sin", plain<op::Sin>},
    {"Cos", plain<op::Cos>}, {"Atan", plain<op::Atan>}, {"Sinh", plain<op::Sinh>}, {"Cosh", plain<op::Cosh>},
    {"Erf", plain<op::Erf>}, {"Gelu", plain<op::Gelu>}, {"Mish", plain<op::Mish>}, {"Softplus", plain<op::Softplus>},
    {"Softsign", plain<op::Softsign>}, {"HardSwish", plain<op::HardSwish>}, {"Selu", plain<op::Selu>},
    {"Sign", plain<op::Sign>}, {"Floor", plain<op::Floor>}, {"Ceil", plain<op::Ceil>}, {"Round", plain<op::Round>},
    {"MicrosoftGelu", plain<op::microsoft::Gelu>}, {"QuickGelu", plain<op::microsoft::QuickGelu>},
    {"Asinh", plain<op::Asinh>},
    {"Log", of_positive<op::Log>}, {"Sqrt", of_positive<op::Sqrt>}, {"Reciprocal", of_positive<op::Reciprocal>},
    {"Tan", [](Maker& make, Value x, Value) { return make(op::Tan{}, {make(op::Tanh{}, {x})}); }},
    {"Elu", [](Maker& make, Value x, Value) { return make(op::Elu{.alpha = 2}, {x}); }},
    {"Celu", [](Maker& make, Value x, Value) { return make(op::Celu{.alpha = 0.7F}, {x}); }},
    {"Swish", [](Maker& make, Value x, Value) { return make(op::Swish{.alpha = -1.5F}, {x}); }},
    {"GeluTanh", [](Maker& make, Value x, Value) {
       return make(op::Gelu{.approximate = op::GeluApproximation::tanh}, {x}); }},
    {"BiasGelu", [](Maker& make, Value x, Value) { return make(op::microsoft::BiasGelu{}, {x, make.weights({3})}); }},
    {"FastGelu", [](Maker& make, Value x, Value) { return make(op::microsoft::FastGelu{}, {x, make.weights({3})}); }},
    {"ThresholdedRelu", [](Maker& make, Value x, Value) { return make(op::ThresholdedRelu{.alpha = 0.3F}, {x}); }},
    {"Shrink", [](Maker& make, Value x, Value) { return make(op::Shrink{.bias = 0.2F, .lambd = 0.4F}, {x}); }},
    {"WholePow", [](Maker& make, Value x, Value) { return make(op::Pow{}, {x, make.integers({0, 2, 3})}); }},
    {"Pow", [](Maker& make, Value x, Value) { return make(op::Pow{}, {positive(make, x), make.weights({3})}); }},
    {"VariablePow", [](Maker& make, Value x, Value y) { return make(op::Pow{}, {positive(make, x), y}); }},
    {"CurvedConstant", [](Maker& make, Value x, Value) {
       const Value square = make(op::MatMul{}, {make.weights({3}), make.weights({3, 3})});
       return make(op::Mul{}, {x, make(op::Cos{}, {make(op::Relu{}, {square})})}); }},
  };
}

Recipes product_recipes() {
  return {
    {"Product", [](Maker& make, Value x, Value y) { return make(op::Mul{}, {x, y}); }},
    {"Square", [](Maker& make, Value x, Value) { return make(op::Mul{}, {x, x}); }},
    {"Quotient", [](Maker& make, Value x, Value y) { return make(op::Div{}, {x, positive(make, make.mix(y, {2, 1}))}); }},
    {"Gram", [](Maker& make, Value x, Value) {
       return make(op::MatMul{}, {x, make(op::Transpose{.perm = Integers{0, 1, 3, 2}}, {x})}); }},
    {"VariableGemm", [](Maker& make, Value x, Value y) {
       return make(op::Gemm{}, {make.reshape(x, {3, 4}), make.reshape(y, {4, 3}), make.weights({3})}); }},
    {"VariableConv", [](Maker& make, Value x, Value y) { return make(op::Conv{}, {x, make.mix(y, {2, 2, 1, 2})}); }},
    {"VariableEinsum", [](Maker& make, Value x, Value y) {
       return make(op::Einsum{.equation = "abcd,d,abed->ce"}, {x, make.weights({3}), y}); }},
    {"ReduceProd", reduced<op::ReduceProd>}, {"ReduceSumSquare", reduced<op::ReduceSumSquare>},
    {"ReduceL2", reduced<op::ReduceL2>}, {"ReduceLogSum", reduced<op::ReduceLogSum>},
    {"ReduceLogSumExp", reduced<op::ReduceLogSumExp>},
    {"Softmax", [](Maker& make, Value x, Value) { return make(op::Softmax{.axis = 2}, {x}); }},
    {"LongSoftmax", [](Maker& make, Value x, Value) { return make(op::Softmax{}, {make.reshape(x, {12})}); }},
    {"MaskedSoftmax", [](Maker& make, Value x, Value) { return masked(make, x, -infinity); }},
    {"SoftlyMaskedSoftmax", [](Maker& make, Value x, Value) { return masked(make, x, -1000); }},
    {"LogSoftmax", plain<op::LogSoftmax>},
    {"LongLogSoftmax", [](Maker& make, Value x, Value) { return make(op::LogSoftmax{}, {make.reshape(x, {12})}); }},
    {"LayerNormalization", [](Maker& make, Value x, Value) {
       return make(op::LayerNormalization{.axis = 2}, {x, make.weights({2, 3}), make.weights({3})}); }},
    {"RMSNormalization", [](Maker& make, Value x, Value) {
       return make(op::RMSNormalization{.axis = 2}, {x, make.weights({2, 3})}); }},
    {"GroupNormalization", [](Maker& make, Value x, Value) {
       return make(op::GroupNormalization{}, {x, make.weights({2}), make.weights({2})}); }},
    {"InstanceNormalization", [](Maker& make, Value x, Value) {
       return make(op::InstanceNormalization{}, {x, make.weights({2}), make.weights({2})}); }},
    {"RNN", [](Maker& make, Value x, Value y) {
       return recurrent(make, op::RNN{.direction = op::RecurrentDirection::reverse}, 1, x, y); }},
    {"GRU", [](Maker& make, Value x, Value y) { return recurrent(make, op::GRU{.layout = true}, 3, x, y); }},
    {"LinearGRU", [](Maker& make, Value x, Value y) {
       return recurrent(make, op::GRU{.direction = op::RecurrentDirection::bidirectional, .linear_before_reset = true},
                        3, x, y); }},
    {"LSTM", [](Maker& make, Value x, Value y) {
       return recurrent(make, op::LSTM{.direction = op::RecurrentDirection::bidirectional, .layout = true}, 4, x, y); }},
    {"CoupledLSTM", [](Maker& make, Value x, Value y) { return recurrent(make, op::LSTM{.input_forget = true}, 4, x, y); }},
  };
}

Recipes logic_recipes() {
  return {
    {"Greater", compared<op::Greater>}, {"Less", compared_whole<op::Less>}, {"Equal", compared_whole<op::Equal>},
    {"LessOrEqual", compared<op::LessOrEqual>}, {"GreaterOrEqual", compared_whole<op::GreaterOrEqual>},
    {"And", connected<op::And>}, {"Or", connected<op::Or>}, {"Xor", connected<op::Xor>},
    {"Truth", [](Maker& make, Value x, Value) {
       return to_float(make, make(op::Cast{.to = ElementType::boolean}, {make(op::Cast{.to = ElementType::int8}, {x})})); }},
    {"VariableWhere", [](Maker& make, Value x, Value y) {
       return make(op::Where{}, {make(op::Less{}, {x, make.weights({3})}), x, y}); }},
    {"ArgMax", [](Maker& make, Value x, Value) { return to_float(make, make(op::ArgMax{.axis = 3}, {x})); }},
    {"OneHot", [](Maker& make, Value x, Value) {
       const Value depth = make.builder.constant(Tensor::of<std::int64_t>({}, {3}));
       return make(op::OneHot{.axis = 1}, {make(op::ArgMax{.axis = 3}, {x}), depth, make.weights({2})}); }},
    {"SignedOneHot", [](Maker& make, Value x, Value) {
       const Value indices = make(op::Cast{.to = ElementType::int64}, {make(op::Mul{}, {x, make.weights({3}, 2, 4)})});
       const Value depth = make.builder.constant(Tensor::of<std::int64_t>({}, {2}));
       return make(op::OneHot{}, {indices, depth, make.weights({2})}); }},
    {"TiedArgMin", [](Maker& make, Value x, Value) {
       const Value whole = make(op::Cast{.to = ElementType::int32}, {x});
       return to_float(make, make(op::ArgMin{.axis = 3, .select_last_index = true}, {whole})); }},
  };
}
// clang-format on

}  // namespace

Recipes curved_recipes() {
  Recipes all = curve_recipes();
  all.merge(product_recipes());
  all.merge(logic_recipes());
  return all;
}

}  // namespace nir::test
