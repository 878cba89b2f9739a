#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include <nir/builder.hpp>
#include <nir/ops.hpp>

namespace nir::test {

using Integers = std::vector<std::int64_t>;

class Maker {
 public:
  explicit Maker(std::mt19937& random) : random_(random) {}

  Builder builder;

  Value operator()(const Op& op, const Values& operands) {
    const Value result = builder.add(op, operands);
    builder.name(result, "v" + std::to_string(names_++));
    return result;
  }

  Value weights(const Extents& extents, float low = -1, float high = 1) {
    std::vector<float> values(static_cast<std::size_t>(element_count(extents)));
    for (float& value : values) value = std::uniform_real_distribution(low, high)(random_);
    return builder.constant(Tensor::of(extents, values));
  }

  Value positive(const Extents& extents) { return weights(extents, 0.5F, 2); }
  Value integers(const Integers& values) { return builder.constant(Tensor::list(values)); }
  Value reshape(Value value, const Integers& shape) { return (*this)(op::Reshape{}, {value, integers(shape)}); }

  /// A dense layer from any shape to this one.
  Value mix(Value value, const Extents& shape) {
    const std::int64_t inputs = value.type().size().number().value();
    const std::int64_t outputs = element_count(shape);
    const Value flat = reshape(value, {1, inputs});
    return reshape((*this)(op::Gemm{}, {flat, weights({inputs, outputs}, -0.6F, 0.6F), weights({outputs})}), shape);
  }

 private:
  std::mt19937& random_;
  int names_ = 0;
};

/// Takes two values of the shape [1,2,2,3].
using Recipe = Value (*)(Maker& make, Value x, Value y);

using Recipes = std::map<std::string, Recipe, std::less<>>;

/// Those of the operators that are not piecewise linear.
Recipes curved_recipes();

}  // namespace nir::test
