#include <algorithm>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "nir/rules/definition.hpp"
#include "src/onnx/attributes.hpp"
#include "src/onnx/opsets.hpp"
#include "src/onnx/standard.hpp"

// Holds each operator's declaration against the standard's.
namespace nir::onnx {
namespace {

using proto::OpSchema;

std::vector<const Schema*> standard_schemas() {
  std::vector<const Schema*> schemas = all_schemas();
  std::erase_if(schemas, [](const Schema* schema) { return !is_standard_domain(std::string(schema->domain)); });
  return schemas;
}

const OpSchema* official(const Schema& schema, std::int64_t version = newest_opset) {
  return standard_schema(std::string(schema.domain), std::string(schema.name), version);
}

std::vector<Type> sample_types() {
  const Type floats = Type::tensor(ElementType::float32);
  std::vector<Type> types{Type::sequence(floats), Type::optional(floats), Type::optional(Type::sequence(floats))};
  for (int number = 1; element_type_numbered(number); ++number) {
    types.push_back(Type::tensor(*element_type_numbered(number)));
  }
  return types;
}

void compare(const std::vector<Signature::Parameter>& ours, const std::vector<OpSchema::FormalParameter>& theirs) {
  ASSERT_EQ(ours.size(), theirs.size());
  for (std::size_t i = 0; i < ours.size(); ++i) {
    SCOPED_TRACE(ours[i].name);
    EXPECT_EQ(ours[i].count == Signature::Count::one, theirs[i].GetOption() == OpSchema::Single);
    EXPECT_EQ(ours[i].count == Signature::Count::optional, theirs[i].GetOption() == OpSchema::Optional);
    std::string refused;
    for (const Type& type : sample_types()) {
      if (accepts(theirs[i], type) && !ours[i].accepts(type)) refused += to_string(type) + ' ';
    }
    EXPECT_EQ(refused, "");
  }
}

TEST(Schemas, HaveTheStandardsOperandsAndAcceptItsTypes) {
  for (const Schema* schema : standard_schemas()) {
    SCOPED_TRACE(schema->name);
    ASSERT_NE(official(*schema), nullptr);
    compare(Definition::of(*schema).signature.inputs, official(*schema)->inputs());
    compare(Definition::of(*schema).signature.outputs, official(*schema)->outputs());
  }
}

TEST(Schemas, BeginWhereTheStandardsDo) {
  for (const Schema* schema : standard_schemas()) {
    EXPECT_NE(official(*schema, schema->since), nullptr) << schema->name;
    EXPECT_EQ(official(*schema, schema->since - 1), nullptr) << schema->name;
  }
}

TEST(Schemas, HaveTheStandardsAttributesAndDefaults) {
  ExternalData none;
  for (const Schema* schema : standard_schemas()) {
    if (schema->name == "Constant") continue;  // whose attributes the reader turns into one
    SCOPED_TRACE(schema->name);
    const Definition& definition = Definition::of(*schema);
    const std::shared_ptr<void> defaults = definition.make_default();
    const auto& attributes = official(*schema)->attributes();
    EXPECT_EQ(definition.fields.size() + words(schema->bodies).size(), attributes.size());
    for (const Field& field : definition.fields) {
      const std::string name(spelling(field.member, *schema));
      SCOPED_TRACE(name);
      ASSERT_TRUE(attributes.contains(name));
      const OpSchema::Attribute& attribute = attributes.at(name);
      EXPECT_EQ(std::ranges::contains(words(schema->required), name), attribute.required);
      const std::optional<AttributeValue> ours = field.get(defaults.get(), *schema);
      if (ours && attribute.default_value.has_type()) {
        EXPECT_EQ(to_string(*ours), to_string(read_attribute(attribute.default_value, none)));
      }
    }
  }
}

}  // namespace
}  // namespace nir::onnx
