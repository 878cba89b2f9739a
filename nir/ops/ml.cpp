#include <array>
#include <utility>

#include <nir/ops/ml_features.hpp>

#include "nir/rules/elementwise.hpp"
#include "nir/rules/features.hpp"
#include "nir/rules/rule_table.hpp"
#include "nir/shapes/broadcast.hpp"
#include "nir/shapes/slices.hpp"

namespace nir {
namespace {

namespace ml = op::ml;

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

void infer_imputer(const ml::Imputer& op, Inference& node) {
  const Tensor imputed = op.imputed();
  require(is_float(imputed.element_type()) == is_float(node.element(0)), Fault::type,
          "the imputed values are {}, but X is {}", imputed.element_type(), node.type(0));
  expect_features(node);
  require(imputed.size() == 1 || agree(node.dims(0).back(), imputed.size()), Fault::attribute,
          "there must be one imputed value, or one for each feature of {}, but there are {}", node.type(0),
          imputed.size());
  infer_same_shape(node);
}

void infer_one_hot_encoder(const ml::OneHotEncoder& op, Inference& node) {
  const Tensor categories = op.categories();
  require((categories.element_type() == ElementType::string) == (node.element(0) == ElementType::string), Fault::type,
          "the categories are {}, but X is {}", categories.element_type(), node.type(0));
  Dims dims = node.dims(0);
  dims.emplace_back(categories.size());
  node.set_shape(0, std::move(dims));
}

void infer_category_mapper(const ml::CategoryMapper& op, Inference& node) {
  require(!op.cats_int64s.empty() && op.cats_int64s.size() == op.cats_strings.size(), Fault::attribute,
          "there are {} integers for {} strings", op.cats_int64s.size(), op.cats_strings.size());
  const bool takes_text = node.element(0) == ElementType::string;
  node.set_type(0, Type::tensor(takes_text ? ElementType::int64 : ElementType::string, node.shape(0)));
}

void infer_feature_vectorizer(const ml::FeatureVectorizer& op, Inference& node) {
  require(op.inputdimensions.size() == node.input_count(), Fault::attribute,
          "inputdimensions has {} entries for {} operands", op.inputdimensions.size(), node.input_count());
  expect_sizes(to_dims(op.inputdimensions), "inputdimensions");
  Dim rows;
  Dim width = 0;
  for (std::size_t i = 0; i < node.input_count(); ++i) {
    require(node.rank(i) > 0, Fault::shape, "operand {} must have an axis of features, but is {}", i, node.type(i));
    const std::optional<Dim> agreed = agree(rows, node.rank(i) == 1 ? Dim(1) : node.dims(i).front());
    require(agreed.has_value(), Fault::shape, "the operands differ in their rows: {} and {}", node.type(0),
            node.type(i));
    rows = *agreed;
    width = width + op.inputdimensions[i];
  }
  node.set_shape(0, Dims{rows, width});
}

void infer_dict_vectorizer(const ml::DictVectorizer& op, Inference& node) {
  const Tensor vocabulary = op.vocabulary();
  const Type& map = node.type(0);
  require(map.element == vocabulary.element_type() && map.inner->is_tensor(), Fault::type,
          "X must map the vocabulary's type, {}, to numbers or strings, but is {}", vocabulary.element_type(), map);
  node.set_type(0, Type::tensor(map.inner->element, Dims{1, vocabulary.size()}));
}

void infer_cast_map(const ml::CastMap& op, Inference& node) {
  using enum ElementType;
  const Type& map = node.type(0);
  require(map.element == int64 && (map.inner->element == float32 || map.inner->element == string), Fault::type,
          "X must map int64 to float32 or to strings, but is {}", map);
  const bool is_sparse = op.map_form == ml::MapForm::sparse;
  require(!is_sparse || op.max_map > 0, Fault::attribute, "max_map must be positive, but is {}", op.max_map);
  const ElementType to = std::array{float32, string, int64}.at(std::to_underlying(op.cast_to));
  node.set_type(0, Type::tensor(to, Dims{1, is_sparse ? Dim(op.max_map) : Dim()}));
}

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

Tensor ml::Imputer::imputed() const {
  return only_list("imputed values", imputed_value_floats, imputed_value_int64s, {});
}

Tensor ml::OneHotEncoder::categories() const { return only_list("categories", {}, cats_int64s, cats_strings); }

Tensor ml::DictVectorizer::vocabulary() const { return only_list("words", {}, int64_vocabulary, string_vocabulary); }

Tensor ml::LabelEncoder::keys() const { return only_list("keys", keys_floats, keys_int64s, keys_strings, keys_tensor); }

Tensor ml::LabelEncoder::values() const {
  return only_list("values", values_floats, values_int64s, values_strings, values_tensor);
}

Tensor ml::ZipMap::labels() const { return only_list("labels", {}, classlabels_int64s, classlabels_strings); }

void add_ml_rules(RuleTable& table) {
  table.add<infer_scaler, ml::Scaler>();
  table.add<infer_normalizer, ml::Normalizer>();
  table.add<infer_binarizer, ml::Binarizer>();
  table.add<infer_imputer, ml::Imputer>();
  table.add<infer_one_hot_encoder, ml::OneHotEncoder>();
  table.add<infer_category_mapper, ml::CategoryMapper>();
  table.add<infer_feature_vectorizer, ml::FeatureVectorizer>();
  table.add<infer_dict_vectorizer, ml::DictVectorizer>();
  table.add<infer_cast_map, ml::CastMap>();
  table.add<infer_label_encoder, ml::LabelEncoder>();
  table.add<infer_array_feature_extractor, ml::ArrayFeatureExtractor>();
  table.add<infer_zip_map, ml::ZipMap>();
}

}  // namespace nir
