#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <nir/op.hpp>

/// The operators of ai.onnx.ml that surround scikit-learn's neural networks.
namespace nir::op::ml {

inline constexpr std::string_view domain = "ai.onnx.ml";

/// `(X - offset) * scale`, with one number for all features or one for each.
struct Scaler {
  static constexpr Schema schema{
      .name = "Scaler", .signature = "X:float32|float64|int32|int64 -> Y:float32", .domain = domain};
  std::vector<float> offset;
  std::vector<float> scale;
};
BOOST_DESCRIBE_STRUCT(Scaler, (), (offset, scale))

BOOST_DEFINE_FIXED_ENUM_CLASS(Norm, std::uint8_t, max, l1, l2)

/// Divides each row by its largest element or its norm, unless that is zero.
struct Normalizer {
  static constexpr Schema schema{.name = "Normalizer",
                                 .signature = "X:float32|float64|int32|int64 -> Y:float32",
                                 .domain = domain,
                                 .spellings = "MAX L1 L2"};
  Norm norm = Norm::max;
};
BOOST_DESCRIBE_STRUCT(Normalizer, (), (norm))

/// 1 above the threshold, and 0 elsewhere.
struct Binarizer {
  static constexpr Schema schema{
      .name = "Binarizer", .signature = "X:T -> Y:T", .where = "T=float32|float64|int32|int64", .domain = domain};
  float threshold = 0;
};
BOOST_DESCRIBE_STRUCT(Binarizer, (), (threshold))

/// Looks each element up in one list of keys, and gives its entry in one list of values, or else the default.
struct LabelEncoder {
  static constexpr Schema schema{
      .name = "LabelEncoder",
      .signature = "X:K -> Y:V",
      .where = "K=string|float32|float64|int16|int32|int64 V=string|float32|float64|int16|int32|int64",
      .domain = domain};
  float default_float = -0.0F;
  std::int64_t default_int64 = -1;
  std::string default_string = "_Unused";
  std::optional<Tensor> default_tensor;
  std::vector<float> keys_floats;
  std::vector<std::int64_t> keys_int64s;
  std::vector<std::string> keys_strings;
  std::optional<Tensor> keys_tensor;
  std::vector<float> values_floats;
  std::vector<std::int64_t> values_int64s;
  std::vector<std::string> values_strings;
  std::optional<Tensor> values_tensor;

  /// Whichever list is given. These throw `Error` unless exactly one is.
  Tensor keys() const;
  Tensor values() const;
};
BOOST_DESCRIBE_STRUCT(LabelEncoder, (),
                      (default_float, default_int64, default_string, default_tensor, keys_floats, keys_int64s,
                       keys_strings, keys_tensor, values_floats, values_int64s, values_strings, values_tensor))

/// The elements at the indices `Y` along the last axis. A list becomes a matrix of one row.
struct ArrayFeatureExtractor {
  static constexpr Schema schema{.name = "ArrayFeatureExtractor",
                                 .signature = "X:T Y:int64 -> Z:T",
                                 .where = "T=float32|float64|int32|int64|string",
                                 .domain = domain,
                                 .moves = "X"};
};

/// For each row, a map from the labels to its elements.
struct ZipMap {
  static constexpr Schema schema{.name = "ZipMap", .signature = "X:float32 -> Z:sequence", .domain = domain};
  std::vector<std::int64_t> classlabels_int64s;
  std::vector<std::string> classlabels_strings;

  /// Whichever list is given. Throws `Error` unless exactly one is.
  Tensor labels() const;
};
BOOST_DESCRIBE_STRUCT(ZipMap, (), (classlabels_int64s, classlabels_strings))

}  // namespace nir::op::ml
