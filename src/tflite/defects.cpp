#include "src/tflite/defects.hpp"

#include <algorithm>
#include <ranges>

#include "src/tflite/quantization.hpp"

namespace nir::tflite::defects {

std::string sum(const Use& use) {
  if (use.result_type() != ElementType::int8) return {};
  return "TensorFlow's reference kernel reads its int8 codes as uint8";
}

std::string softmax(const Use& use) {
  const Dims dims = dialect::dims_of(use[0]);
  if (!holds_codes(use[0]) || holds_shorts(use[0]) || dims.empty() || dims.back().number().value_or(0) < 4096) {
    return {};
  }
  return "the sum in TensorFlow's reference kernel can wrap on 4,096 scores or more";
}

std::string depthwise_convolution(const Use& use) {
  if (holds_codes(use[0]) || !holds_codes(use[1])) return {};
  const Dim channels = dialect::dims_of(use[1], 4)[3];
  if (certainly_different(channels, std::ssize(use.call.operand_quantization[1].scales))) {
    return "on floats, TensorFlow's own kernels read a scale for each channel of the int8 weights, which have only one";
  }
  if (certainly_different(channels, dialect::dims_of(use[0], 4)[3] * use.options.integer("depth_multiplier"))) {
    return "on floats with int8 weights, TensorFlow's own kernels trust depth_multiplier, which does not fit the "
           "shapes";
  }
  return {};
}

std::string batch_matmul(const Use& use) {
  const Dims left = dialect::dims_of(use[0]);
  const Dims right = dialect::dims_of(use[1]);
  const auto may_be_several = [](const Dim& dim) { return !certainly_equal(dim, 1); };
  if (use.options.flag("adj_x") && left.size() > 2 && right.size() > 2) {
    const Dim& rows = left[left.size() - 3];
    const Dim& shared = right[right.size() - 3];
    if (may_be_several(rows) && !certainly_different(shared, 1) && !certainly_equal(rows, shared)) {
      return "TensorFlow's own kernels mix up the batches of a transposed operand where the other is broadcast";
    }
  }
  const auto batches = left | std::views::take(std::ssize(left) - 2);
  if (holds_codes(use[0]) || !holds_codes(use[1]) || std::ranges::count_if(batches, may_be_several) < 2) return {};
  return "with int8 weights and several batch axes, TensorFlow's own kernels take the scales of the wrong rows";
}

}  // namespace nir::tflite::defects
