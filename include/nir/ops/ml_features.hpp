#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <nir/op.hpp>
#include <nir/ops/ml.hpp>

/// The operators of ai.onnx.ml that make rows of features from categories, maps and data with gaps.
namespace nir::op::ml {

/// Replaces the elements that equal one value, or are NaN if it is, by one number or one for each feature.
struct Imputer {
  static constexpr Schema schema{
      .name = "Imputer", .signature = "X:T -> Y:T", .where = "T=float32|float64|int32|int64", .domain = domain};
  std::vector<float> imputed_value_floats;
  std::vector<std::int64_t> imputed_value_int64s;
  float replaced_value_float = 0;
  std::int64_t replaced_value_int64 = 0;

  /// Whichever list is given. Throws `Error` unless exactly one is.
  Tensor imputed() const;
};
BOOST_DESCRIBE_STRUCT(Imputer, (),
                      (imputed_value_floats, imputed_value_int64s, replaced_value_float, replaced_value_int64))

/// A further axis, with 1 at each element's category. Floats are first cast to integers. An element of no category
/// gives zeros or, without `zeros`, fails.
struct OneHotEncoder {
  static constexpr Schema schema{
      .name = "OneHotEncoder", .signature = "X:string|float32|float64|int32|int64 -> Y:float32", .domain = domain};
  std::vector<std::int64_t> cats_int64s;
  std::vector<std::string> cats_strings;
  bool zeros = true;

  /// Whichever list is given. Throws `Error` unless exactly one is.
  Tensor categories() const;
};
BOOST_DESCRIBE_STRUCT(OneHotEncoder, (), (cats_int64s, cats_strings, zeros))

/// Strings to integers or integers to strings, by two lists of one length.
struct CategoryMapper {
  static constexpr Schema schema{
      .name = "CategoryMapper", .signature = "X:string|int64 -> Y:string|int64", .domain = domain};
  std::vector<std::int64_t> cats_int64s;
  std::vector<std::string> cats_strings;
  std::int64_t default_int64 = -1;
  std::string default_string = "_Unused";
};
BOOST_DESCRIBE_STRUCT(CategoryMapper, (), (cats_int64s, cats_strings, default_int64, default_string))

/// Joins the operands' rows, each cut or padded with zeros to its entry of `inputdimensions`.
struct FeatureVectorizer {
  static constexpr Schema schema{.name = "FeatureVectorizer",
                                 .signature = "X+:T -> Y:float32",
                                 .where = "T=float32|float64|int32|int64",
                                 .domain = domain};
  std::vector<std::int64_t> inputdimensions;
};
BOOST_DESCRIBE_STRUCT(FeatureVectorizer, (), (inputdimensions))

/// One row, with the map's value for each word of a vocabulary, or else zero or an empty string.
struct DictVectorizer {
  static constexpr Schema schema{
      .name = "DictVectorizer", .signature = "X:map -> Y:string|float32|float64|int64", .domain = domain};
  std::vector<std::int64_t> int64_vocabulary;
  std::vector<std::string> string_vocabulary;

  /// Whichever list is given. Throws `Error` unless exactly one is.
  Tensor vocabulary() const;
};
BOOST_DESCRIBE_STRUCT(DictVectorizer, (), (int64_vocabulary, string_vocabulary))

BOOST_DEFINE_FIXED_ENUM_CLASS(CastTo, std::uint8_t, to_float, to_string, to_int64)
BOOST_DEFINE_FIXED_ENUM_CLASS(MapForm, std::uint8_t, dense, sparse)

/// One row of a map's values: in the order of their keys or, if `sparse`, at their keys among `max_map` zeros.
struct CastMap {
  static constexpr Schema schema{.name = "CastMap",
                                 .signature = "X:map -> Y:string|float32|int64",
                                 .domain = domain,
                                 .spellings = "TO_FLOAT TO_STRING TO_INT64 DENSE SPARSE"};
  CastTo cast_to = CastTo::to_float;
  MapForm map_form = MapForm::dense;
  std::int64_t max_map = 1;
};
BOOST_DESCRIBE_STRUCT(CastMap, (), (cast_to, map_form, max_map))

}  // namespace nir::op::ml
