#include <utility>

#include <nir/ops/ml.hpp>

#include "nir/rules/elementwise.hpp"
#include "nir/rules/rule_table.hpp"
#include "nir/shapes/broadcast.hpp"

namespace nir {
namespace {

namespace ml = op::ml;

// The one of several attributes that is given.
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

const Dims& feature_rows(const Inference& node) {
  require(node.rank(0) == 1 || node.rank(0) == 2, Fault::shape, "X must be [C] or [N,C], but is {}", node.type(0));
  return node.dims(0);
}

void expect_features(const Inference& node) {
  require(node.rank(0) > 0, Fault::shape, "X must have an axis of features, but is {}", node.type(0));
}

void infer_scaler(const ml::Scaler& op, Inference& node) {
  expect_features(node);
  for (const std::int64_t count : {std::ssize(op.offset), std::ssize(op.scale)}) {
    require(count == 1 || (count > 0 && agree(node.dims(0).back(), count)), Fault::attribute,
            "offset and scale must have one number, or one for each feature of {}, but have {} and {}", node.type(0),
            op.offset.size(), op.scale.size());
  }
  infer_same_shape(node);
}

void infer_normalizer(Inference& node) { node.set_shape(0, feature_rows(node)); }

void infer_binarizer(Inference& node) { infer_same_shape(node); }

void infer_label_encoder(const ml::LabelEncoder& op, Inference& node) {
  const Tensor keys = op.keys();
  const Tensor values = op.values();
  require(keys.size() == values.size(), Fault::attribute, "there are {} keys for {} values", keys.size(),
          values.size());
  require(keys.element_type() == node.element(0), Fault::type, "X must have the keys' type: {} and {}", node.type(0),
          keys.type());
  if (op.default_tensor) {
    require(op.default_tensor->size() == 1 && op.default_tensor->element_type() == values.element_type(),
            Fault::attribute, "default_tensor must be one {}, but is {}", values.element_type(),
            op.default_tensor->type());
  }
  node.set_type(0, Type::tensor(values.element_type(), node.shape(0)));
}

void infer_array_feature_extractor(Inference& node) {
  expect_features(node);
  Dims dims = node.dims(0);
  dims.back() = node.type(1).size();
  if (dims.size() == 1) dims.insert(dims.begin(), 1);
  node.set_shape(0, std::move(dims));
}

void infer_zip_map(const ml::ZipMap& op, Inference& node) {
  const Tensor labels = op.labels();
  node.set_type(0, Type::sequence(Type::map(labels.element_type(), Type::tensor(node.element(0), Dims{}))));
  require(!certainly_different(feature_rows(node).back(), labels.size()), Fault::shape,
          "there are {} labels for the columns of {}", labels.size(), node.type(0));
}

}  // namespace

Tensor ml::LabelEncoder::keys() const { return only_list("keys", keys_floats, keys_int64s, keys_strings, keys_tensor); }

Tensor ml::LabelEncoder::values() const {
  return only_list("values", values_floats, values_int64s, values_strings, values_tensor);
}

Tensor ml::ZipMap::labels() const {
  return only_list("labels", {}, classlabels_int64s, classlabels_strings, std::nullopt);
}

void add_ml_rules(RuleTable& table) {
  table.add<infer_scaler, ml::Scaler>();
  table.add<infer_normalizer, ml::Normalizer>();
  table.add<infer_binarizer, ml::Binarizer>();
  table.add<infer_label_encoder, ml::LabelEncoder>();
  table.add<infer_array_feature_extractor, ml::ArrayFeatureExtractor>();
  table.add<infer_zip_map, ml::ZipMap>();
}

}  // namespace nir
