#include "tests/verify/random_graphs.hpp"

#include <ranges>

#include "tests/verify/recipes.hpp"

namespace nir::test {
namespace {

// clang-format off
Recipes arithmetic_recipes() {
  return {
    {"Add", [](Maker& make, Value x, Value y) { return make(op::Add{}, {x, y}); }},
    {"Sub", [](Maker& make, Value x, Value) { return make(op::Sub{}, {make.weights({2, 1, 2, 1}), x}); }},
    {"Sum", [](Maker& make, Value x, Value) { return make(op::Sum{}, {x, make.weights({3}), x, make.weights({})}); }},
    {"Mean", [](Maker& make, Value x, Value y) { return make(op::Mean{}, {x, y, make.weights({2, 1})}); }},
    {"Neg", [](Maker& make, Value x, Value) { return make(op::Neg{}, {x}); }},
    {"Mul", [](Maker& make, Value x, Value) { return make(op::Mul{}, {make.weights({2, 1, 1}), x}); }},
    {"Div", [](Maker& make, Value x, Value) { return make(op::Div{}, {x, make.positive({3})}); }},
    {"ComputedWeights", [](Maker& make, Value x, Value) {
       const Value root = make(op::Sqrt{}, {make(op::Add{}, {make.positive({2, 3}), make.positive({})})});
       return make(op::MatMul{}, {x, make(op::Transpose{}, {make(op::Div{}, {make.weights({3}), root})})}); }},
    {"ComputedBias", [](Maker& make, Value x, Value) {
       return make(op::Add{}, {x, make(op::MatMul{}, {make.weights({2, 4}), make.weights({4, 3})})}); }},
    {"MatMulBatch", [](Maker& make, Value x, Value) { return make(op::MatMul{}, {x, make.weights({2, 1, 3, 2})}); }},
    {"MatMulLeft", [](Maker& make, Value x, Value) { return make(op::MatMul{}, {make.weights({2}), x}); }},
    {"MatMulVector", [](Maker& make, Value x, Value) {
       return make(op::MatMul{}, {make.weights({2, 3, 12}), make.reshape(x, {12})}); }},
    {"MatMulSparse", [](Maker& make, Value x, Value) {
       const Value padded = make(op::Pad{}, {make.weights({2, 3}), make.integers({7, 15, 3, 2})});
       return make(op::MatMul{}, {make.reshape(x, {12}), padded}); }},
    {"Gemm", [](Maker& make, Value x, Value y) {
       return make(op::Gemm{.alpha = 0.3F, .beta = -1.7F, .trans_a = true, .trans_b = true},
                   {make.reshape(x, {4, 3}), make.weights({4, 4}), make.reshape(y, {3, 4})}); }},
    {"GemmLeft", [](Maker& make, Value x, Value) {
       return make(op::Gemm{.beta = 0.1F, .trans_a = true},
                   {make.weights({12, 3}), make.reshape(x, {12, 1}), make.weights({3, 1})}); }},
    {"Einsum", [](Maker& make, Value x, Value) {
       return make(op::Einsum{.equation = "jk,...iij,k->k..."}, {make.weights({3, 2}), x, make.weights({1})}); }},
  };
}

Recipes window_recipes() {
  return {
    {"Conv", [](Maker& make, Value x, Value) {
       return make(op::Conv{.dilations = {1, 2}, .group = 2, .pads = {1, 2, 0, 1}, .strides = {1, 2}},
                   {x, make.weights({4, 1, 2, 2}), make.weights({4})}); }},
    {"Conv1d", [](Maker& make, Value x, Value) {
       return make(op::Conv{.auto_pad = op::AutoPad::same_lower}, {make.reshape(x, {2, 2, 3}), make.weights({1, 2, 2})}); }},
    {"Conv3d", [](Maker& make, Value x, Value) {
       return make(op::Conv{.pads = {0, 1, 0, 0, 0, 1}}, {make.reshape(x, {1, 1, 2, 2, 3}), make.weights({2, 1, 2, 2, 2})}); }},
    {"ConvOfConstant", [](Maker& make, Value x, Value) {
       return make(op::Conv{.group = 2}, {make.weights({2, 2, 3, 3}), make.reshape(x, {2, 1, 2, 3})}); }},
    {"ConvTranspose", [](Maker& make, Value x, Value) {
       return make(op::ConvTranspose{.group = 2, .output_padding = {1, 0}, .pads = {1, 0, 0, 1}, .strides = {2, 1}},
                   {x, make.weights({2, 2, 2, 2}), make.weights({4})}); }},
    {"BatchNormalization", [](Maker& make, Value x, Value) {
       return make(op::BatchNormalization{}, {x, make.weights({2}), make.weights({2}), make.weights({2}), make.positive({2})}); }},
    {"AveragePool", [](Maker& make, Value x, Value) {
       return make(op::AveragePool{.kernel_shape = {2, 3}, .pads = {1, 1, 0, 1}}, {x}); }},
    {"AveragePoolWithPads", [](Maker& make, Value x, Value) {
       return make(op::AveragePool{.ceil_mode = true, .count_include_pad = true, .kernel_shape = {2, 3},
                                   .pads = {1, 1, 0, 0}, .strides = {1, 2}}, {x}); }},
    {"GlobalAveragePool", [](Maker& make, Value x, Value) { return make(op::GlobalAveragePool{}, {x}); }},
    {"ReduceSum", [](Maker& make, Value x, Value) { return make(op::ReduceSum{.keepdims = false}, {x, make.integers({-1, 1})}); }},
    {"ReduceMean", [](Maker& make, Value x, Value) { return make(op::ReduceMean{}, {x}); }},
    {"ReduceL1", [](Maker& make, Value x, Value) { return make(op::ReduceL1{}, {x, make.integers({2})}); }},
    {"ReduceMax", [](Maker& make, Value x, Value) { return make(op::ReduceMax{}, {x, make.integers({3})}); }},
    {"ReduceMin", [](Maker& make, Value x, Value) { return make(op::ReduceMin{}, {x, make.integers({1})}); }},
    {"CumSum", [](Maker& make, Value x, Value) {
       const Value across = make(op::CumSum{}, {x, make.builder.constant(Tensor::scalar(-1))});
       return make(op::CumSum{.exclusive = true, .reverse = true}, {across, make.builder.constant(Tensor::scalar(1))}); }},
  };
}

Recipes piecewise_recipes() {
  return {
    {"Relu", [](Maker& make, Value x, Value y) { return make(op::Add{}, {make(op::Relu{}, {x}), y}); }},
    {"LeakyRelu", [](Maker& make, Value x, Value) { return make(op::LeakyRelu{.alpha = 0.2F}, {x}); }},
    {"PRelu", [](Maker& make, Value x, Value) { return make(op::PRelu{}, {x, make.weights({2, 3}, -2, 2)}); }},
    {"Abs", [](Maker& make, Value x, Value) { return make(op::Abs{}, {x}); }},
    {"Clip", [](Maker& make, Value x, Value) { return make(op::Clip{}, {x, make.weights({}, -1, 0), make.weights({}, -0.2F, 1)}); }},
    {"ClipAbove", [](Maker& make, Value x, Value) { return make(op::Clip{}, {x, make.weights({}, -3e38F, -2e38F), make.weights({})}); }},
    {"HardSigmoid", [](Maker& make, Value x, Value) { return make(op::HardSigmoid{.alpha = 0.7F}, {x}); }},
    {"Min", [](Maker& make, Value x, Value y) { return make(op::Min{}, {make.weights({3}), x, y}); }},
    {"Max", [](Maker& make, Value x, Value y) { return make(op::Max{}, {x, y}); }},
    {"MaxPool", [](Maker& make, Value x, Value) {
       return make(op::MaxPool{.kernel_shape = {2, 2}, .pads = {0, 1, 1, 0}, .strides = {1, 2}}, {x}); }},
    {"GlobalMaxPool", [](Maker& make, Value x, Value) { return make(op::GlobalMaxPool{}, {x}); }},
  };
}

Recipes movement_recipes() {
  return {
    {"Dropout", [](Maker& make, Value x, Value) { return make(op::Dropout{}, {x}); }},
    {"Cast", [](Maker& make, Value x, Value y) { return make(op::CastLike{}, {make(op::Cast{.to = ElementType::float64}, {x}), y}); }},
    {"Transpose", [](Maker& make, Value x, Value) { return make(op::Relu{}, {make(op::Transpose{.perm = {3, 0, 2, 1}}, {x})}); }},
    {"Concat", [](Maker& make, Value x, Value y) { return make(op::Concat{.axis = 2}, {x, make.weights({1, 2, 1, 3}), y}); }},
    {"Split", [](Maker& make, Value x, Value) {
       return make(op::Max{}, make.builder.add_node(op::Split{.axis = 1}, {x}, {.outputs = 2})); }},
    {"Slice", [](Maker& make, Value x, Value) {
       return make(op::Slice{}, {x, make.integers({2}), make.integers({0}), make.integers({3}), make.integers({-1})}); }},
    {"Gather", [](Maker& make, Value x, Value) { return make(op::Gather{.axis = 3}, {x, make.integers({-1, 0, 0})}); }},
    {"Pad", [](Maker& make, Value x, Value) {
       const Value pads = make.integers({0, 0, 0, 1, 0, 0, 0, 0});
       return make(op::Pad{}, {make(op::Pad{}, {x, pads}), pads, make.weights({})}); }},
    {"Where", [](Maker& make, Value x, Value y) {
       return make(op::Where{}, {make(op::Less{}, {make.weights({2, 3}), make.weights({})}), x, y}); }},
    {"Resize", [](Maker& make, Value x, Value) { return make(op::Resize{}, {x, {}, {}, make.integers({1, 2, 3, 2})}); }},
  };
}
// clang-format on

Recipes all_recipes() {
  Recipes all = arithmetic_recipes();
  all.merge(window_recipes());
  all.merge(piecewise_recipes());
  all.merge(movement_recipes());
  return all;
}

}  // namespace

std::vector<std::string> recipe_names() { return {std::from_range, all_recipes() | std::views::keys}; }

std::vector<std::string> curved_recipe_names() { return {std::from_range, curved_recipes() | std::views::keys}; }

Graph random_graph(std::string_view recipe, std::mt19937& random) {
  const Extents shape{1, 2, 2, 3};
  Recipes recipes = all_recipes();
  Maker make(random);
  const Value input = make.builder.input("x", Type::tensor(ElementType::float32, Dims{1, 2}));
  const Recipe other = std::next(recipes.begin(), static_cast<std::ptrdiff_t>(random() % recipes.size()))->second;
  recipes.merge(curved_recipes());
  Value value = input;
  for (const Recipe apply : {recipes.find(recipe)->second, other}) {
    const Value main_path = make.mix(value, shape);
    value = apply(make, main_path, make.mix(input, shape));
  }
  make.builder.output("y", make.mix(value, {1}));
  return make.builder.finish();
}

std::vector<double> random_point(std::mt19937& random) {
  std::uniform_real_distribution<float> uniform(-1, 1);
  return {uniform(random), uniform(random)};
}

}  // namespace nir::test
