#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include <nir/support.hpp>

#include "nir/contrib/contrib.hpp"
#include "src/onnx/opsets.hpp"
#include "src/onnx/standard.hpp"
#include "src/onnx/upgrades.hpp"

namespace nir {

std::int64_t newest_onnx_opset() { return onnx::newest_opset; }

std::vector<KnownOperator> known_operators() {
  std::map<std::pair<std::string, std::string>, KnownOperator> by_name;
  const auto note = [&](const std::string& domain, const std::string& name, int since) {
    KnownOperator& known = by_name.try_emplace({domain, name}, domain, name, since).first->second;
    known.since = std::min(known.since, since);
  };
  for (const Schema* schema : all_schemas()) {
    if (schema->domain != structural_domain) {
      note(std::string(schema->domain), std::string(schema->name), schema->since);
    }
  }
  for (const contrib::Function& function : contrib::functions()) {
    note(std::string(function.schema.domain), std::string(function.schema.name), function.schema.since);
  }
  for (const auto& schema : onnx::proto::OpSchemaRegistry::get_all_schemas_with_history()) {
    note(schema.domain(), schema.Name(), schema.since_version());
  }
  std::vector<KnownOperator> all(std::from_range, std::views::values(by_name));
  for (KnownOperator& known : all) {
    known.schema = find_schema(known.domain, onnx::successor(known.name));
    known.is_function =
        known.schema == nullptr && (contrib::find_function(known.domain, known.name) != nullptr ||
                                    onnx::is_standard_function(known.domain, known.name, onnx::newest_opset));
  }
  return all;
}

}  // namespace nir
