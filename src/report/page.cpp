#include "src/report/page.hpp"

#include <cstddef>

namespace nir::report {

std::string fill_page(std::string_view page, const std::map<std::string_view, std::string_view>& parts) {
  std::string filled;
  for (std::size_t start = page.find("{{"); start != std::string_view::npos; start = page.find("{{")) {
    const std::size_t end = page.find("}}", start);
    filled.append(page.substr(0, start)).append(parts.at(page.substr(start + 2, end - start - 2)));
    page.remove_prefix(end + 2);
  }
  return filled.append(page);
}

std::string script_safe(const Json& json) {
  std::string safe;
  for (const char character : to_string(json)) {
    safe += character == '<' ? R"(\u003c)" : std::string_view(&character, 1);
  }
  return safe;
}

}  // namespace nir::report
