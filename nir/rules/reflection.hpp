#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <boost/describe/enumerators.hpp>
#include <boost/describe/members.hpp>
#include <nir/op.hpp>

#include "nir/rules/definition.hpp"

// Turns the described members of an operator's struct into fields. A member may be a bool, an ElementType, a described
// enum, any alternative of AttributeValue, a vector of a described enum, or a std::optional of one of these.
namespace nir::reflection {

void decode(const Attribute& attribute, bool& member);
void decode(const Attribute& attribute, ElementType& member);
void decode(const Attribute& attribute, std::int64_t& member);
void decode(const Attribute& attribute, float& member);
void decode(const Attribute& attribute, std::string& member);
void decode(const Attribute& attribute, Tensor& member);
void decode(const Attribute& attribute, Type& member);
void decode(const Attribute& attribute, std::vector<std::int64_t>& member);
void decode(const Attribute& attribute, std::vector<float>& member);
void decode(const Attribute& attribute, std::vector<std::string>& member);
// The position, among the enumerators, of the one that a string attribute names.
std::size_t choose(const Attribute& attribute, std::span<const std::string_view> enumerators, const Schema& schema);

template <class T>
concept Choice = boost::describe::has_describe_enumerators<T>::value;
template <class T>
concept Choices = Choice<typename T::value_type> && std::same_as<T, std::vector<typename T::value_type>>;
template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;

// Enumerators are numbered from zero, as BOOST_DEFINE_FIXED_ENUM_CLASS leaves them.
template <Choice T>
inline constexpr auto enumerators = []<template <class...> class List, class... Described>(List<Described...>) {
  return std::array{std::string_view(Described::name)...};
}(boost::describe::describe_enumerators<T>{});

template <Choice T>
std::string name_of(T choice, const Schema& schema) {
  return std::string(spelling(enumerators<T>.at(static_cast<std::size_t>(choice)), schema));
}

template <class T>
std::optional<AttributeValue> get(const T& member, const Schema& schema) {
  if constexpr (Optional<T>) {
    return member ? get(*member, schema) : std::nullopt;
  } else if constexpr (Choice<T>) {
    return name_of(member, schema);
  } else if constexpr (Choices<T>) {
    std::vector<std::string> names;
    for (const auto choice : member) names.push_back(name_of(choice, schema));
    return names;
  } else if constexpr (std::same_as<T, bool> || std::same_as<T, ElementType>) {
    return static_cast<std::int64_t>(member);
  } else {
    return member;
  }
}

template <class T>
void set(T& member, const Attribute& attribute, const Schema& schema) {
  if constexpr (Optional<T>) {
    set(member.emplace(), attribute, schema);
  } else if constexpr (Choice<T>) {
    member = static_cast<T>(choose(attribute, enumerators<T>, schema));
  } else if constexpr (Choices<T>) {
    std::vector<std::string> names;
    decode(attribute, names);
    member.clear();
    for (const std::string& name : names) set(member.emplace_back(), {attribute.name, name}, schema);
  } else {
    decode(attribute, member);
  }
}

template <class T, class Described>
inline constexpr Field field{
    .member = Described::name,
    .get = [](const void* op,
              const Schema& schema) { return get(static_cast<const T*>(op)->*Described::pointer, schema); },
    .set = [](void* op, const Attribute& attribute,
              const Schema& schema) { set(static_cast<T*>(op)->*Described::pointer, attribute, schema); }};

// An operator without attributes needs no description.
template <class T>
inline constexpr auto fields = [] {
  using namespace boost::describe;
  if constexpr (std::is_empty_v<T>) {
    return std::array<Field, 0>{};
  } else {
    return []<template <class...> class List, class... Described>(List<Described...>) {
      return std::array{field<T, Described>...};
    }(describe_members<T, mod_public | mod_inherited>{});
  }
}();

}  // namespace nir::reflection
