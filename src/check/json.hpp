#pragma once

#include <algorithm>
#include <string>

#include <nir/check.hpp>
#include <nlohmann/json.hpp>

/// Results as JSON, and back. What reads it throws a `Document::exception` if it is not as expected.
namespace nir::checking {

using Document = nlohmann::ordered_json;

/// One line of ASCII.
std::string dump(const Document& document);

Document text_or_null(const std::string& text);
std::string text_of(const Document& text);

/// The one of `all` that has this name.
auto enumerator(const auto& all, const Document& name) {
  const auto found = std::ranges::find(all, text_of(name), [](auto value) { return to_string(value); });
  if (found == all.end()) throw Document::other_error::create(0, "no such name", &name);
  return *found;
}

Document document_of(const CheckResult& result);
CheckResult check_result_of(const Document& document);

}  // namespace nir::checking
