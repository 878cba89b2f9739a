#include <algorithm>
#include <functional>
#include <utility>

#include <fmt/format.h>
#include <nir/type.hpp>

namespace nir {
namespace {

Type holding(Type::Kind kind, ElementType element, Type inner) {
  return {.kind = kind, .element = element, .inner = std::make_shared<const Type>(std::move(inner))};
}

// An optional and what it holds are interchangeable wherever ONNX passes values on.
Type without_optional(const Type& type) { return type.kind == Type::Kind::optional ? *type.inner : type; }

bool elements_differ(ElementType a, ElementType b) {
  return a != b && a != ElementType::unknown && b != ElementType::unknown;
}

Shape join(const Shape& a, const Shape& b) {
  if (!a || !b || a->size() != b->size()) return std::nullopt;
  Dims joined(a->size());
  for (std::size_t i = 0; i < joined.size(); ++i) {
    if ((*a)[i] == (*b)[i]) joined[i] = (*a)[i];
  }
  return joined;
}

}  // namespace

Type Type::tensor(ElementType element, Shape shape) {
  return {.kind = Kind::tensor, .element = element, .shape = std::move(shape)};
}

Type Type::sequence(Type inner) { return holding(Kind::sequence, ElementType::unknown, std::move(inner)); }

Type Type::optional(Type inner) { return holding(Kind::optional, ElementType::unknown, std::move(inner)); }

Type Type::map(ElementType key, Type inner) { return holding(Kind::map, key, std::move(inner)); }

bool Type::is_known() const { return inner ? inner->is_known() : element != ElementType::unknown; }

std::optional<Extents> Type::extents() const { return shape ? to_extents(*shape) : std::nullopt; }

Dim Type::size() const { return shape ? product(*shape) : Dim(); }

bool Type::operator==(const Type& other) const {
  const bool same_inner = inner && other.inner ? *inner == *other.inner : inner == other.inner;
  return kind == other.kind && element == other.element && shape == other.shape && same_inner;
}

std::optional<Type> join(const Type& a, const Type& b) {
  if (!a.is_known() || !b.is_known()) return Type{};
  if (a.kind == Type::Kind::optional || b.kind == Type::Kind::optional) {
    return join(without_optional(a), without_optional(b)).transform(Type::optional);
  }
  if (a.kind != b.kind || a.element != b.element) return std::nullopt;
  if (a.is_tensor()) return Type::tensor(a.element, join(a.shape, b.shape));
  return join(*a.inner, *b.inner).transform([&](const Type& inner) { return holding(a.kind, a.element, inner); });
}

bool contradicts(const Type& a, const Type& b) {
  if (a.kind == Type::Kind::unknown || b.kind == Type::Kind::unknown) return false;
  if (a.kind == Type::Kind::optional || b.kind == Type::Kind::optional) {
    return contradicts(without_optional(a), without_optional(b));
  }
  if (a.kind != b.kind || elements_differ(a.element, b.element)) return true;
  if (a.inner) return contradicts(*a.inner, *b.inner);
  return a.shape && b.shape && !std::ranges::equal(*a.shape, *b.shape, std::not_fn(certainly_different));
}

Type without_shapes(const Type& type) {
  if (type.inner) return holding(type.kind, type.element, without_shapes(*type.inner));
  return {.kind = type.kind, .element = type.element};
}

std::string to_string(const Type& type) {
  switch (type.kind) {
    case Type::Kind::tensor:
      return fmt::format("{}{}", to_string(type.element), type.shape ? to_string(*type.shape) : "[...]");
    case Type::Kind::sequence:
      return fmt::format("sequence<{}>", to_string(*type.inner));
    case Type::Kind::optional:
      return fmt::format("optional<{}>", to_string(*type.inner));
    case Type::Kind::map:
      return fmt::format("map<{},{}>", to_string(type.element), to_string(*type.inner));
    default:
      return "?";
  }
}

}  // namespace nir
