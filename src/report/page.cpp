#include "src/report/page.hpp"

#include <fmt/format.h>

namespace nir::embedded {
extern const std::string_view page_css;
}  // namespace nir::embedded

namespace nir::report {
namespace {

// Without a "<", no string can end the <script> element around it.
std::string script_safe(const Json& json) {
  std::string safe;
  for (const char character : to_string(json)) {
    safe += character == '<' ? R"(\u003c)" : std::string_view(&character, 1);
  }
  return safe;
}

}  // namespace

std::string html_page(const PageParts& parts, const Json& data) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>nir</title>
<style>{}{}</style>
</head>
<body>
{}<script type="application/json" id="data">{}</script>
<script>{}</script>
</body>
</html>
)",
                     embedded::page_css, parts.style, parts.body, script_safe(data), parts.script);
}

}  // namespace nir::report
