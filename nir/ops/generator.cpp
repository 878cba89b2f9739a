#include <algorithm>
#include <array>
#include <cmath>

#include <nir/ops/generator.hpp>

#include "nir/rules/elementwise.hpp"
#include "nir/rules/operands.hpp"
#include "nir/rules/rule_table.hpp"

namespace nir {
namespace {

void infer_constant_of_shape(const op::ConstantOfShape& constant, Inference& node) {
  if (const std::optional<Tensor>& value = constant.value) {
    require(value->size() == 1 && value->element_type() != ElementType::string, Fault::attribute,
            "the value must be one number, but is {}", value->type());
  }
  node.set_element(0, constant.value ? constant.value->element_type() : ElementType::float32);
  node.set_shape(0, list_operand(node, 0, "the shape"));
}

Dims matrix_dims(const Inference& node) {
  Dims dims = node.shape(0).value_or(Dims(2));
  require(dims.size() == 2, Fault::shape, "the input must be a matrix, but is {}", node.type(0));
  return dims;
}

void infer_eye_like(const op::EyeLike& eye, Inference& node) {
  node.set_element(0, eye.dtype.value_or(node.element(0)));
  node.set_shape(0, matrix_dims(node));
}

Dim real_range_length(Inference& node) {
  const std::array operands{node.constant(0), node.constant(1), node.constant(2)};
  if (operands[0] == nullptr || operands[1] == nullptr || operands[2] == nullptr) return {};
  const double start = operands[0]->to_reals().front();
  const double limit = operands[1]->to_reals().front();
  const double delta = operands[2]->to_reals().front();
  const double length = std::ceil((limit - start) / delta);
  require(delta != 0 && length < 0x1p63, Fault::value, "steps of {} from {} never reach {}", delta, start, limit);
  return length > 0 ? static_cast<std::int64_t>(length) : 0;
}

// The distance between two int64 may not be one.
std::int64_t integer_range_length(std::int64_t start, std::int64_t limit, std::int64_t delta) {
  if (delta > 0 ? limit <= start : limit >= start) return 0;
  const auto distance = [](std::int64_t a, std::int64_t b) {
    return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
  };
  const std::uint64_t length = ((distance(start, limit) - 1) / distance(delta, 0)) + 1;
  require(std::in_range<std::int64_t>(length), Fault::value, "no tensor holds {} steps of {} from {} to {}", length,
          delta, start, limit);
  return static_cast<std::int64_t>(length);
}

Dim symbolic_range_length(Inference& node) {
  const auto operand = [&](std::size_t input) { return node.contents(input).value_or(Dims(1)).front(); };
  const Dim start = operand(0);
  const Dim limit = operand(1);
  const std::optional<std::int64_t> delta = operand(2).number();
  if (!delta) return {};
  require(*delta != 0, Fault::value, "steps of 0 from {} never reach {}", start, limit);
  const std::optional<std::int64_t> first = start.number();
  const std::optional<std::int64_t> end = limit.number();
  if (first && end) return integer_range_length(*first, *end, *delta);
  return max(*delta > 0 ? ceil_div(limit - start, *delta) : ceil_div(start - limit, -Dim(*delta)), 0);
}

void infer_range(Inference& node) {
  expect_one_element(node, 0, "the start");
  expect_one_element(node, 1, "the limit");
  expect_one_element(node, 2, "the step");
  node.set_shape(0, Dims{is_float(node.element(0)) ? real_range_length(node) : symbolic_range_length(node)});
}

constexpr auto infer_random = [](const auto& random, Inference& node) {
  node.set_element(0, random.dtype);
  node.set_shape(0, to_dims(random.shape));
};

constexpr auto infer_random_like = [](const auto& random, Inference& node) {
  node.set_element(0, random.dtype.value_or(node.element(0)));
  infer_same_shape(node);
};

void infer_multinomial(const op::Multinomial& multinomial, Inference& node) {
  const std::int64_t samples = multinomial.sample_size;
  require(samples >= 0, Fault::attribute, "sample_size must not be negative, but is {}", samples);
  const Dims dims = matrix_dims(node);
  require(dims[1] != 0, Fault::shape, "there is no class to draw in {}", node.type(0));
  node.set_element(0, multinomial.dtype);
  node.set_shape(0, Dims{dims[0], samples});
}

void infer_dropout(Inference& node) {
  infer_same_shape(node);
  node.set_shape(1, node.shape(0));
  expect_one_element(node, 1, "the ratio");
  expect_one_element(node, 2, "training_mode");
}

}  // namespace

void add_generator_rules(RuleTable& table) {
  table.add<infer_constant_of_shape, op::ConstantOfShape>();
  table.add<infer_eye_like, op::EyeLike>();
  table.add<infer_range, op::Range>();
  table.add<infer_random, op::RandomNormal, op::RandomUniform>();
  table.add<infer_random_like, op::RandomNormalLike, op::RandomUniformLike>();
  table.add<infer_multinomial, op::Multinomial>();
  table.add<infer_dropout, op::Dropout>();
}

}  // namespace nir
