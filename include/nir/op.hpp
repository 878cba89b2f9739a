#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <nir/tensor.hpp>
#include <nir/type.hpp>

namespace nir {

/// How an operator takes part in a quantized model.
enum class QuantizationStyle : std::uint8_t {
  none,
  qdq,           ///< It converts between floats and codes, around float operators.
  integer,       ///< It computes on codes.
  dynamic,       ///< It finds its scales during the run.
  weights_only,  ///< It computes in floats, on weights that are stored as codes.
};

/// The one declaration of an operator. With the struct's described members, its attributes, it drives import, export,
/// operand checks, printing, hashing and equality. Lists are separated by spaces.
struct Schema {
  std::string_view name;
  /// Operands and results, such as "A:T B:T C?:T -> Y:T". After a name, `?` marks it optional, `+` one or more, and `*`
  /// any number, of which any may be omitted. After `:` comes a variable of `where`, which is one type throughout the
  /// node, or a set of types. A result has that type if it is a bound variable or a single type; else the rule says.
  std::string_view signature;
  /// Such as "T=float|int32 I=index". A set joins element types and these groups: `float` (16 to 64 bits), `float8`,
  /// `signed`, `unsigned` and `integer` (8 to 64 bits), `number` (float|integer), `index` (int32|int64), `byte`
  /// (int8|uint8), `tensor` (any element type), and `sequence`, `optional`, `map` and `any`.
  std::string_view where;
  /// Empty for ONNX's default domain.
  std::string_view domain;
  /// The first version of the domain that has an operator of this name.
  int since = 1;
  /// Attributes that a file must give.
  std::string_view required;
  /// Attributes and enumerators that ONNX writes with other capitals or underscores, such as "transA SAME_UPPER".
  std::string_view spellings;
  /// Operands whose elements are only copied to the results, with zeros elsewhere. Running the operator on indices then
  /// gives its index map. Where this depends on attributes, the struct also has `bool only_moves() const`.
  std::string_view moves;
  /// The names of its nested graphs.
  std::string_view bodies;
  /// Two such nodes may differ on the same operands, so they never merge and are never folded.
  bool is_random = false;
  QuantizationStyle quantization = QuantizationStyle::none;
};

/// The domain of the operators that are nir's own, and in no file.
inline constexpr std::string_view structural_domain = "nir";

/// The value of an attribute, in ONNX's terms: a bool or an element type is an integer, and an enumerator its name.
using AttributeValue = std::variant<std::int64_t, float, std::string, Tensor, Type, std::vector<std::int64_t>,
                                    std::vector<float>, std::vector<std::string>>;

struct Attribute {
  std::string name;  ///< As ONNX spells it.
  AttributeValue value;
};

/// A struct of namespace `nir::op`.
template <class T>
concept Operator = std::same_as<decltype(T::schema), const Schema>;

/// Any operator with its attributes. Immutable, and cheap to copy.
class Op {
 public:
  template <Operator T>
  Op(T op) : Op(T::schema, std::make_shared<const T>(std::move(op))) {}

  /// The operator of that schema with these attributes.
  /// Throws `Error` for one that is unknown, repeated, of the wrong type, or required and missing.
  static Op make(const Schema& schema, std::span<const Attribute> attributes = {});

  const Schema& schema() const;
  /// The schema's name and domain or, for a node that stands in for another operator, that operator's.
  std::string_view name() const;
  std::string_view domain() const;

  template <Operator T>
  bool is() const {
    return &schema() == &T::schema;
  }
  /// The struct, or null if this is another operator.
  template <Operator T>
  const T* as() const {
    return is<T>() ? static_cast<const T*>(value_.get()) : nullptr;
  }
  /// Calls the first handler whose parameter is this operator's struct, or else the last, which takes an `Op`.
  template <class Handler, class... Rest>
  auto match(const Handler& handler, const Rest&... rest) const {
    if constexpr (sizeof...(rest) == 0) {
      return handler(*this);
    } else {
      const auto* op = as<std::remove_cvref_t<decltype(parameter_of(&Handler::operator()))>>();
      return op ? handler(*op) : match(rest...);
    }
  }

  /// The attributes that are required or differ from their defaults: what a file has to say.
  std::vector<Attribute> attributes() const;
  /// Every attribute that has a value.
  std::vector<Attribute> all_attributes() const;
  /// Whether the operand at this position is only copied to the results. See `Schema::moves`.
  bool moves(std::size_t operand) const;

  /// Attributes compare by their bits, and large tensors by their storage.
  bool operator==(const Op& other) const;
  std::size_t hash() const;

 private:
  friend struct Definition;

  template <class Result, class Handler, class Parameter>
  static Parameter parameter_of(Result (Handler::*)(Parameter) const);

  Op(const Schema& schema, std::shared_ptr<const void> value);

  const struct Definition* definition_;
  std::shared_ptr<const void> value_;
};

/// The operator of this name, or null. The default domain is "".
const Schema* find_schema(std::string_view domain, std::string_view name);
/// Every operator that has a struct, ordered by domain and name.
std::vector<const Schema*> all_schemas();

/// Such as "[1,2]" or "0.5". A large tensor shows its type alone.
std::string to_string(const AttributeValue& value);
/// Such as "Gemm{transB=1}".
std::string to_string(const Op& op);

}  // namespace nir
