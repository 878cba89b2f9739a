#include "src/runtime/onnxruntime/resize.hpp"

#include <nir/ops.hpp>

#include "nir/splice.hpp"

namespace nir::runtime::ort {

Value resized_codes(const Editor& editor, const Node& resize, Value codes) {
  const ElementType type = codes.type().element;
  Values operands = copies_of(resize.inputs, editor.copies);
  operands.front() = editor.add(op::Cast{.to = ElementType::float32}, {codes});
  const Value real = editor.noisy(editor.add(resize.op, operands), editor.number(resizing_error));
  const Value rounded =
      editor.add(op::QuantizeLinear{}, {real, editor.number(1), editor.constant(Tensor::zeros(type, {}))});
  return editor.add(op::Enclosed{}, {editor.add(op::Cast{.to = type}, {real}), rounded});
}

}  // namespace nir::runtime::ort
