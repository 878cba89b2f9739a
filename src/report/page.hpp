#pragma once

#include <map>
#include <string>
#include <string_view>

#include "src/report/json.hpp"

/// For self-contained HTML pages. Users' text enters one only as JSON, which its script shows through `textContent`.
namespace nir::report {

/// The page with each `{{NAME}}` replaced by that part. The parts are not searched for more.
std::string fill_page(std::string_view page, const std::map<std::string_view, std::string_view>& parts);

/// JSON that is safe inside a <script> element, whatever its strings hold.
std::string script_safe(const Json& json);

}  // namespace nir::report
