#include "src/dialect/flat_schema.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <flatbuffers/reflection.h>

#include "nir/fault.hpp"

namespace nir::dialect {
namespace {

using BinarySchema = ::reflection::Schema;
using BaseType = ::reflection::BaseType;
using Enumeration = ::reflection::Enum;
using StoredField = ::reflection::Field;

// The lists among options are shapes, pads and the like.
constexpr std::size_t longest_option = 1024;

std::logic_error not_in_schema(std::string_view name) {
  return std::logic_error(fmt::format("the schema has no \"{}\"", name));
}

template <class List>
const auto& definition_in(const List* list, const std::string& name) {
  const auto* definition = list->LookupByKey(name.c_str());
  if (definition == nullptr) throw not_in_schema(name);
  return *definition;
}

std::int64_t number_of(const Enumeration& enumeration, std::string_view name) {
  for (const auto* enumerator : *enumeration.values()) {
    if (enumerator->name()->string_view() == name) return enumerator->value();
  }
  throw not_in_schema(name);
}

const Enumeration* enumeration_of(const BinarySchema& schema, const StoredField& field) {
  return field.type()->index() < 0 ? nullptr : schema.enums()->Get(field.type()->index());
}

std::int64_t read_number(const StoredField& field, const flatbuffers::Table* table) {
  if (table == nullptr) return field.default_integer();
  switch (field.type()->base_type()) {
    case BaseType::Bool:
      return flatbuffers::GetFieldI<std::uint8_t>(*table, field);
    case BaseType::Byte:
      return flatbuffers::GetFieldI<std::int8_t>(*table, field);
    default:
      return flatbuffers::GetFieldI<std::int32_t>(*table, field);
  }
}

template <class T>
Extents read_list(const StoredField& field, const flatbuffers::Table* table) {
  const flatbuffers::Vector<T>* list = table ? flatbuffers::GetFieldV<T>(*table, field) : nullptr;
  if (list == nullptr) return {};
  require(list->size() <= longest_option, Fault::limit, "the option {} is past the limit of {} entries",
          field.name()->string_view(), longest_option);
  return {list->begin(), list->end()};
}

Options::Entry read_field(const BinarySchema& schema, const StoredField& field, const flatbuffers::Table* table) {
  const BaseType type = field.type()->base_type();
  if (type == BaseType::Vector) {
    return field.type()->element() == BaseType::UByte ? read_list<std::uint8_t>(field, table)
                                                      : read_list<std::int32_t>(field, table);
  }
  if (type == BaseType::Float) {
    return table ? flatbuffers::GetFieldF<float>(*table, field) : static_cast<float>(field.default_real());
  }
  const std::int64_t number = read_number(field, table);
  if (type == BaseType::Bool) return number != 0;
  const Enumeration* enumeration = enumeration_of(schema, field);
  if (enumeration == nullptr) return number;
  const auto* enumerator = enumeration->values()->LookupByKey(number);
  require(enumerator != nullptr, Fault::attribute, "the option {} cannot be {}", field.name()->string_view(), number);
  return enumerator->name()->str();
}

// A newer schema may have added a field that changes what the operator does.
void expect_known_fields(const flatbuffers::Table& table, std::size_t known) {
  const std::size_t slots = flatbuffers::ReadScalar<flatbuffers::voffset_t>(table.GetVTable()) / 2;
  for (std::size_t field = known; field + 2 < slots; ++field) {
    require(!table.CheckField(flatbuffers::FieldIndexToOffset(field)), Fault::unsupported,
            "it has an option in slot {}, which nir does not know", field);
  }
}

void write_scalar(flatbuffers::FlatBufferBuilder& out, const BinarySchema& schema, const StoredField& field,
                  const Options& options) {
  const std::string name = field.name()->str();
  const BaseType type = field.type()->base_type();
  if (type == BaseType::Float) {
    out.AddElement(field.offset(), options.real(name));
  } else if (type == BaseType::Bool) {
    out.AddElement(field.offset(), static_cast<std::uint8_t>(options.flag(name)));
  } else {
    const Enumeration* enumeration = enumeration_of(schema, field);
    const std::int64_t number = enumeration ? number_of(*enumeration, options.text(name)) : options.integer(name);
    type == BaseType::Byte ? out.AddElement(field.offset(), static_cast<std::int8_t>(number))
                           : out.AddElement(field.offset(), static_cast<std::int32_t>(number));
  }
}

}  // namespace

std::optional<std::string_view> FlatSchema::name_of(std::string_view enumeration, std::int64_t value) const {
  const auto* enumerator =
      definition_in(::reflection::GetSchema(schema_)->enums(), qualified(enumeration)).values()->LookupByKey(value);
  return enumerator ? std::optional(enumerator->name()->string_view()) : std::nullopt;
}

std::int64_t FlatSchema::value_of(std::string_view enumeration, std::string_view name) const {
  return number_of(definition_in(::reflection::GetSchema(schema_)->enums(), qualified(enumeration)), name);
}

Options FlatSchema::read(std::string_view table, const void* stored) const {
  Options options;
  if (table.empty()) return options;
  const BinarySchema& schema = *::reflection::GetSchema(schema_);
  const auto& fields = *definition_in(schema.objects(), qualified(table)).fields();
  const auto* contents = static_cast<const flatbuffers::Table*>(stored);
  if (contents != nullptr) expect_known_fields(*contents, fields.size());
  for (const StoredField* field : fields) {
    options.entries.emplace(field->name()->str(), read_field(schema, *field, contents));
  }
  return options;
}

Options FlatSchema::completed(std::string_view table, const Options& given) const {
  Options options = read(table, nullptr);
  for (const auto& [name, entry] : given.entries) {
    const auto* number = std::get_if<std::int64_t>(&entry);
    const auto* list = std::get_if<Extents>(&entry);
    require((number == nullptr || std::in_range<std::int32_t>(*number)) &&
                (list == nullptr || std::ranges::all_of(*list, std::in_range<std::int32_t, std::int64_t>)),
            Fault::unsupported, "the option {} does not fit in 32 bits", name);
    options.entries.at(name) = entry;
  }
  return options;
}

std::uint32_t FlatSchema::write(flatbuffers::FlatBufferBuilder& out, std::string_view table,
                                const Options& options) const {
  const BinarySchema& schema = *::reflection::GetSchema(schema_);
  const auto& fields = *definition_in(schema.objects(), qualified(table)).fields();
  // What a table points to has to be finished before the table is begun.
  std::vector<std::pair<flatbuffers::voffset_t, flatbuffers::Offset<>>> lists;
  for (const StoredField* field : fields) {
    if (field->type()->base_type() != BaseType::Vector) continue;
    const Extents& list = options.list(field->name()->str());
    lists.emplace_back(field->offset(), out.CreateVector(std::vector<std::int32_t>(list.begin(), list.end())).Union());
  }
  const flatbuffers::uoffset_t start = out.StartTable();
  for (const auto& [slot, list] : lists) out.AddOffset(slot, list);
  for (const StoredField* field : fields) {
    if (field->type()->base_type() != BaseType::Vector) write_scalar(out, schema, *field, options);
  }
  return out.EndTable(start);
}

}  // namespace nir::dialect
