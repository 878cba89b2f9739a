#include "nir/rules/definition.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <ranges>
#include <unordered_map>

#include "nir/rules/rule_table.hpp"

namespace nir {
namespace {

// Filled once, and only read after that.
struct Registry {
  RuleTable table;
  std::unordered_map<const Schema*, const Definition*> by_schema;
  std::map<std::pair<std::string_view, std::string_view>, const Schema*> by_name;

  Registry() {
    add_all_rules(table);
    for (Definition& definition : table.definitions) {
      const Schema& schema = *definition.schema;
      definition.signature = Signature::parse(schema);
      by_schema.emplace(&schema, &definition);
      // No file may name nir's own operators.
      if (schema.domain != structural_domain) by_name.emplace(std::pair(schema.domain, schema.name), &schema);
    }
  }
};

const Registry& registry() {
  static const Registry instance;
  return instance;
}

auto letters_of(std::string_view name) {
  return name | std::views::filter([](char letter) { return letter != '_' && letter != '-'; }) |
         std::views::transform([](unsigned char letter) { return std::tolower(letter); });
}

}  // namespace

const Definition& Definition::of(const Schema& schema) {
  const auto found = registry().by_schema.find(&schema);
  require(found != registry().by_schema.end(), Fault::unsupported, "{} has no type rule", schema.name);
  return *found->second;
}

const Schema* find_schema(std::string_view domain, std::string_view name) {
  const auto found = registry().by_name.find({domain, name});
  return found == registry().by_name.end() ? nullptr : found->second;
}

std::vector<const Schema*> all_schemas() { return {std::from_range, std::views::values(registry().by_name)}; }

std::string_view spelling(std::string_view identifier, const Schema& schema) {
  for (const std::string_view spelled : words(schema.spellings)) {
    if (std::ranges::equal(letters_of(spelled), letters_of(identifier))) return spelled;
  }
  // A trailing underscore only keeps the identifier from being a keyword.
  return identifier.substr(0, identifier.find_last_not_of('_') + 1);
}

std::vector<std::string_view> words(std::string_view list, char separator) {
  std::vector<std::string_view> items;
  for (const auto item : std::views::split(list, separator)) {
    if (!item.empty()) items.emplace_back(item);
  }
  return items;
}

}  // namespace nir
