#include "nir/rules/products.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "nir/rules/operands.hpp"
#include "nir/shapes/broadcast.hpp"

namespace nir {
namespace {

Dim inner_dimension(const Dim& of_a, const Dim& of_b, const Type& a, const Type& b) {
  if (const std::optional<Dim> inner = agree(of_a, of_b)) return *inner;
  reject(Fault::shape, "inner dimensions differ: {} and {}", a, b);
}

Dims batch_of(const Dims& dims) { return dims.size() > 2 ? Dims(dims.begin(), dims.end() - 2) : Dims(); }

void set_product(Inference& node, Dims result, const Dim& depth) {
  node.set_multiply_adds(product(result) * depth);
  node.set_shape(0, std::move(result));
}

}  // namespace

void set_matmul_result(Inference& node, const Type& a, const Type& b) {
  node.set_multiply_adds(Dim());
  if (!a.shape || !b.shape) return;
  const Dims& left = *a.shape;
  const Dims& right = *b.shape;
  require(!left.empty() && !right.empty(), Fault::shape, "a scalar is no matrix: {} and {}", a, b);
  const Dim depth = inner_dimension(left.back(), right[right.size() > 1 ? right.size() - 2 : 0], a, b);
  std::optional<Dims> result = broadcast(batch_of(left), batch_of(right));
  if (!result) reject(Fault::shape, "batch dimensions do not broadcast: {} and {}", a, b);
  if (left.size() > 1) result->push_back(left[left.size() - 2]);
  if (right.size() > 1) result->push_back(right.back());
  set_product(node, *std::move(result), depth);
}

void set_gemm_result(Inference& node, std::size_t b, std::size_t c, bool transpose_a, bool transpose_b) {
  Dims left = dims_of_rank(node, 0, 2, "A");
  Dims right = dims_of_rank(node, b, 2, "B");
  if (transpose_a) std::ranges::reverse(left);
  if (transpose_b) std::ranges::reverse(right);
  const std::optional<Dim> depth = agree(left[1], right[0]);
  if (!depth) {
    reject(Fault::shape, "inner dimensions differ: {}{} and {}{}", node.type(0), transpose_a ? " transposed" : "",
           node.type(b), transpose_b ? " transposed" : "");
  }
  const Dims result{left[0], right[1]};
  set_product(node, result, *depth);
  if (node.has(c) && !may_broadcast_to(node.dims(c), result)) {
    reject(Fault::shape, "the bias {} does not broadcast to the product's {}", node.type(c), to_string(result));
  }
}

void set_convolution_result(Inference& node, const WindowAttributes& window, std::int64_t group, std::size_t weights) {
  node.set_multiply_adds(Dim());
  require(group >= 1, Fault::attribute, "group must be at least 1, but is {}", group);
  const Dims x = node.shape(0) ? image_dims(node) : Dims(std::max<std::size_t>(node.rank(weights), 3));
  const Dims w = dims_of_rank(node, weights, x.size(), "the weights");
  require(!certainly_different(x[1], w[1] * group), Fault::shape,
          "channels differ: the input {} has {}, but the weights {} in {} group(s) take {}", node.type(0), x[1],
          node.type(weights), group, w[1] * group);
  require(!x[1].is_number() || !w[1].is_number() || (w[1] * group).is_number(), Fault::attribute,
          "group is {}, which is too large", group);
  require(w[0].number().value_or(0) % group == 0, Fault::shape, "the {} filters do not divide into {} groups", w[0],
          group);
  set_product(node, image_of(x[0], w[0], window_output(window, spatial(x), spatial(w))), w[1] * product(spatial(w)));
}

const Dims& image_dims(const Inference& node) {
  require(node.rank(0) >= 3, Fault::shape, "the input must have a batch, channels and a spatial dimension, but is {}",
          node.type(0));
  return node.dims(0);
}

Dims image_of(const Dim& batch, const Dim& channels, Dims spatial) {
  spatial.insert(spatial.begin(), {batch, channels});
  return spatial;
}

Dims pooled(const Dims& image, const WindowAttributes& window) {
  const Dims kernel(window.kernel_shape.begin(), window.kernel_shape.end());
  return image_of(image[0], image[1], window_output(window, spatial(image), kernel));
}

}  // namespace nir
