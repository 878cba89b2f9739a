#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <nir/dim.hpp>
#include <nir/element_type.hpp>

namespace nir {

/// A tensor's dimensions, or nothing when even their number is unknown. A scalar has `Dims{}`.
using Shape = std::optional<Dims>;

/// What a value of a graph holds. The default is wholly unknown, as the results of a rejected node are.
struct Type {
  enum class Kind : std::uint8_t { unknown, tensor, sequence, optional, map };

  Kind kind = Kind::unknown;
  ElementType element = ElementType::unknown;  ///< Of a tensor, or of a map's keys.
  Shape shape;                                 ///< Of a tensor.
  std::shared_ptr<const Type> inner;           ///< What a sequence or optional holds, or a map's values.

  static Type tensor(ElementType element, Shape shape = std::nullopt);
  static Type sequence(Type inner);
  static Type optional(Type inner);
  static Type map(ElementType key, Type inner);

  bool is_tensor() const { return kind == Kind::tensor; }
  /// Whether all but shapes is known.
  bool is_known() const;
  /// The dimensions of a tensor, if each is an integer.
  std::optional<Extents> extents() const;
  /// The number of a tensor's elements.
  Dim size() const;

  bool operator==(const Type& other) const;
};

/// The most that holds for a value of either type, or nothing if they differ in kind or in element type.
std::optional<Type> join(const Type& a, const Type& b);
/// Whether no value can have both types.
bool contradicts(const Type& a, const Type& b);
Type without_shapes(const Type& type);

/// Such as "float32[N,10]", "int64[...]" for an unknown rank, or "sequence<float32[3]>".
std::string to_string(const Type& type);

}  // namespace nir
