#include "nir/rules/features.hpp"

namespace nir {

Tensor only_list(std::string_view name, const std::vector<float>& floats, const std::vector<std::int64_t>& integers,
                 const std::vector<std::string>& strings, const std::optional<Tensor>& tensor) {
  std::vector<Tensor> given;
  if (!floats.empty()) given.push_back(Tensor::list(floats));
  if (!integers.empty()) given.push_back(Tensor::list(integers));
  if (!strings.empty()) given.push_back(Tensor::of_strings({std::ssize(strings)}, strings));
  if (tensor) given.push_back(tensor->reshaped({tensor->size()}));
  require(given.size() == 1, Fault::attribute, "there must be one list of {}, but there are {}", name, given.size());
  return given.front();
}

Tensor fallback_of(const op::ml::LabelEncoder& encoder) {
  const ElementType type = encoder.values().element_type();
  if (encoder.default_tensor) return encoder.default_tensor->reshaped({1});
  if (type == ElementType::string) return Tensor::of_strings({1}, {encoder.default_string});
  return (is_float(type) ? Tensor::scalar(encoder.default_float) : Tensor::scalar(encoder.default_int64))
      .as(type)
      .reshaped({1});
}

const Dims& feature_rows(const Inference& node) {
  require(node.rank(0) == 1 || node.rank(0) == 2, Fault::shape, "X must be [C] or [N,C], but is {}", node.type(0));
  return node.dims(0);
}

}  // namespace nir
