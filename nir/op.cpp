#include <algorithm>
#include <bit>
#include <concepts>

#include <boost/container_hash/hash.hpp>
#include <fmt/ranges.h>
#include <nir/limits.hpp>
#include <nir/op.hpp>
#include <nir/ops/structure.hpp>

#include "nir/fault.hpp"
#include "nir/rules/definition.hpp"

namespace nir {
namespace {

using Slot = std::optional<AttributeValue>;

// Weights are compared by their storage, so that building a graph never reads them.
bool is_large(const Tensor& tensor) { return tensor.size() > limits::folded_elements; }

std::uint32_t bits_of(float value) { return std::bit_cast<std::uint32_t>(value); }

bool identical(const Slot& a, const Slot& b) {
  if (!a || !b || a->index() != b->index()) return !a && !b;
  return std::visit(
      [&]<class T>(const T& left) {
        const T& right = std::get<T>(*b);
        if constexpr (std::same_as<T, float>) {
          return bits_of(left) == bits_of(right);
        } else if constexpr (std::same_as<T, std::vector<float>>) {
          return std::ranges::equal(left, right, {}, bits_of, bits_of);
        } else if constexpr (std::same_as<T, Tensor>) {
          return is_large(left) ? left.shares_storage_with(right) : left == right;
        } else {
          return left == right;
        }
      },
      *a);
}

std::size_t attribute_hash(const Tensor& tensor) {
  std::size_t hash = boost::hash_value(tensor.extents());
  const auto combine = [&](auto values) { boost::hash_range(hash, values.begin(), values.end()); };
  if (is_large(tensor)) {
    boost::hash_combine(hash, tensor.storage_id());
  } else if (tensor.element_type() == ElementType::string) {
    combine(tensor.values<std::string_view>());
  } else {
    combine(tensor.unaligned_bytes());
  }
  return hash;
}

std::size_t attribute_hash(const Type& type) { return boost::hash_value(to_string(type)); }

template <class T>
std::size_t attribute_hash(const T& value) {
  return boost::hash_value(value);
}

Slot read(const Op& op, const Field& field) { return field.get(Definition::struct_of(op), op.schema()); }

std::string text_of(const Tensor& tensor) {
  constexpr std::int64_t most_shown = 8;
  const ElementType element = tensor.element_type();
  std::string type = to_string(tensor.type());
  if (tensor.size() > most_shown) return type;
  if (is_float(element)) return fmt::format("{}{{{:.7g}}}", type, fmt::join(tensor.to_reals(), ","));
  if (element == ElementType::uint64) return fmt::format("{}{{{}}}", type, fmt::join(tensor.values<uint64_t>(), ","));
  if (!is_integer(element) && element != ElementType::boolean) return type;
  return fmt::format("{}{{{}}}", type, fmt::join(tensor.to_integers(), ","));
}

std::string text_of(const Type& type) { return to_string(type); }

template <class T>
std::string text_of(const std::vector<T>& list) {
  return fmt::format("[{}]", fmt::join(list, ","));
}

template <class T>
std::string text_of(const T& scalar) {
  return fmt::to_string(scalar);
}

}  // namespace

Op::Op(const Schema& schema, std::shared_ptr<const void> value)
    : definition_(&Definition::of(schema)), value_(std::move(value)) {}

Op Op::make(const Schema& schema, std::span<const Attribute> attributes) {
  const Definition& definition = Definition::of(schema);
  const std::shared_ptr<void> value = definition.make_default();
  std::vector<std::string_view> given;
  for (const Attribute& attribute : attributes) {
    const auto field = std::ranges::find(definition.fields, attribute.name,
                                         [&](const Field& candidate) { return spelling(candidate.member, schema); });
    require(field != definition.fields.end(), Fault::attribute, "{} has no attribute \"{}\"", schema.name,
            attribute.name);
    require(!std::ranges::contains(given, attribute.name), Fault::attribute, "attribute \"{}\" is given twice",
            attribute.name);
    field->set(value.get(), attribute, schema);
    given.emplace_back(attribute.name);
  }
  for (const std::string_view name : words(schema.required)) {
    const std::string_view spelled = spelling(name, schema);
    require(std::ranges::contains(given, spelled), Fault::attribute, "attribute \"{}\" is required", spelled);
  }
  return {schema, value};
}

const Schema& Op::schema() const { return *definition_->schema; }

std::string_view Op::name() const {
  return match([](const op::Call& call) -> std::string_view { return call.name; },
               [](const op::Opaque& opaque) -> std::string_view { return opaque.name; },
               [](const op::Invalid& invalid) -> std::string_view { return invalid.name; },
               [](const Op& other) { return other.schema().name; });
}

std::string_view Op::domain() const {
  return match([](const op::Call& call) -> std::string_view { return call.domain; },
               [](const op::Opaque& opaque) -> std::string_view { return opaque.domain; },
               [](const Op& other) { return other.schema().domain; });
}

std::vector<Attribute> Op::attributes() const {
  std::vector<Attribute> attributes;
  if (definition_->fields.empty()) return attributes;
  const std::shared_ptr<void> defaults = definition_->make_default();
  const std::vector<std::string_view> required = words(schema().required);
  for (const Field& field : definition_->fields) {
    const std::string_view name = spelling(field.member, schema());
    const bool is_required = std::ranges::contains(required, name) || std::ranges::contains(required, field.member);
    Slot value = read(*this, field);
    if (value && (is_required || !identical(value, field.get(defaults.get(), schema())))) {
      attributes.emplace_back(std::string(name), std::move(*value));
    }
  }
  return attributes;
}

std::vector<Attribute> Op::all_attributes() const {
  std::vector<Attribute> attributes;
  for (const Field& field : definition_->fields) {
    if (Slot value = read(*this, field)) {
      attributes.emplace_back(std::string(spelling(field.member, schema())), std::move(*value));
    }
  }
  return attributes;
}

bool Op::moves(std::size_t operand) const {
  const Signature::Parameter* parameter = definition_->signature.input_at(operand);
  return parameter != nullptr && parameter->is_moved && definition_->only_moves(value_.get());
}

bool Op::operator==(const Op& other) const {
  return definition_ == other.definition_ && std::ranges::all_of(definition_->fields, [&](const Field& field) {
           return identical(read(*this, field), read(other, field));
         });
}

std::size_t Op::hash() const {
  std::size_t hash = boost::hash_value(definition_);
  for (const Field& field : definition_->fields) {
    const Slot value = read(*this, field);
    boost::hash_combine(hash, value ? std::visit([](const auto& held) { return attribute_hash(held); }, *value) : 0);
  }
  return hash;
}

std::string to_string(const AttributeValue& value) {
  return std::visit([](const auto& held) { return text_of(held); }, value);
}

std::string to_string(const Op& op) {
  std::vector<std::string> parts;
  if (op.schema().domain != structural_domain) {
    for (const Attribute& attribute : op.attributes()) {
      parts.push_back(attribute.name + '=' + to_string(attribute.value));
    }
  }
  return parts.empty() ? std::string(op.name()) : fmt::format("{}{{{}}}", op.name(), fmt::join(parts, ", "));
}

}  // namespace nir
