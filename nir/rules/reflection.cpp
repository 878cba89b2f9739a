#include "nir/rules/reflection.hpp"

#include <array>

#include <fmt/ranges.h>

#include "nir/fault.hpp"

namespace nir::reflection {
namespace {

std::string_view kind_of(const AttributeValue& value) {
  static constexpr std::array<std::string_view, std::variant_size_v<AttributeValue>> kinds{
      "an integer",         "a float",          "a string",         "a tensor", "a type",
      "a list of integers", "a list of floats", "a list of strings"};
  return kinds.at(value.index());
}

template <class T>
const T& expect(const Attribute& attribute) {
  const T* value = std::get_if<T>(&attribute.value);
  if (!value) {
    reject(Fault::attribute, "attribute \"{}\" must be {}, but is {}", attribute.name, kind_of(T{}),
           kind_of(attribute.value));
  }
  return *value;
}

}  // namespace

void decode(const Attribute& attribute, bool& member) {
  const std::int64_t value = expect<std::int64_t>(attribute);
  // Runtimes read other numbers differently: some test for 1, and some for not 0.
  require(value == 0 || value == 1, Fault::attribute, "attribute \"{}\" must be 0 or 1, but is {}", attribute.name,
          value);
  member = value == 1;
}

void decode(const Attribute& attribute, ElementType& member) {
  const std::int64_t number = expect<std::int64_t>(attribute);
  const std::optional<ElementType> type = element_type_numbered(number);
  require(type || number == 0, Fault::attribute, "attribute \"{}\" is {}, which is no element type", attribute.name,
          number);
  member = type.value_or(ElementType::unknown);
}

void decode(const Attribute& attribute, std::int64_t& member) { member = expect<std::int64_t>(attribute); }
void decode(const Attribute& attribute, float& member) { member = expect<float>(attribute); }
void decode(const Attribute& attribute, std::string& member) { member = expect<std::string>(attribute); }
void decode(const Attribute& attribute, Tensor& member) { member = expect<Tensor>(attribute); }
void decode(const Attribute& attribute, Type& member) { member = expect<Type>(attribute); }
void decode(const Attribute& attribute, std::vector<std::int64_t>& member) {
  member = expect<std::vector<std::int64_t>>(attribute);
}
void decode(const Attribute& attribute, std::vector<float>& member) { member = expect<std::vector<float>>(attribute); }
void decode(const Attribute& attribute, std::vector<std::string>& member) {
  member = expect<std::vector<std::string>>(attribute);
}

std::size_t choose(const Attribute& attribute, std::span<const std::string_view> enumerators, const Schema& schema) {
  const auto& name = expect<std::string>(attribute);
  std::vector<std::string_view> choices;
  for (const std::string_view enumerator : enumerators) {
    if (choices.emplace_back(spelling(enumerator, schema)) == name) return choices.size() - 1;
  }
  reject(Fault::attribute, R"(attribute "{}" is "{}", but must be one of {})", attribute.name, name,
         fmt::to_string(fmt::join(choices, ", ")));
}

}  // namespace nir::reflection
