#pragma once

#include <string>
#include <string_view>

#include "src/report/json.hpp"

namespace nir::report {

/// The parts of a page, from pages/. They are taken as they are, so users' text belongs in none of them.
struct PageParts {
  std::string_view style;
  std::string_view body;
  std::string_view script;
};

/// One self-contained HTML file. Its script finds `data` in the element "data", and shows it through `textContent`.
std::string html_page(const PageParts& parts, const Json& data);

}  // namespace nir::report
