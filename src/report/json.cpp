#include "src/report/json.hpp"

#include <cmath>

#include <nlohmann/json.hpp>

namespace nir::report {
namespace {

using Document = nlohmann::ordered_json;

struct ToDocument {
  Document operator()(const auto& scalar) const { return scalar; }

  Document operator()(double number) const {
    if (std::isfinite(number)) return number;
    if (std::isnan(number)) return "NaN";
    return number > 0 ? "Infinity" : "-Infinity";
  }

  Document operator()(const Json::Array& items) const {
    Document::array_t array;
    array.reserve(items.size());
    for (const Json& item : items) array.push_back(std::visit(*this, item.held()));
    return array;
  }

  Document operator()(const Json::Object& members) const {
    Document::object_t object;
    object.reserve(members.size());
    // Appending skips the search for an equal key, which would be quadratic.
    for (const auto& [key, value] : members) object.emplace_back(key, std::visit(*this, value.held()));
    return object;
  }
};

}  // namespace

Json::Json() = default;
Json::Json(Held held) : held_(std::move(held)) {}
Json::Json(std::string_view text) : held_(std::string(text)) {}
Json::Json(Array items) : held_(std::move(items)) {}
Json::Json(Object members) : held_(std::move(members)) {}
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

std::string to_string(const Json& json) {
  return std::visit(ToDocument{}, json.held())
      .dump(/*indent=*/-1, ' ', /*ensure_ascii=*/true, Document::error_handler_t::replace);
}

}  // namespace nir::report
